// The second comparison repeats the first, and the byte needs no extension.
// test: O2, passes simplify
	.text
	.globl	f
	.type	f, @function
f:
	ldrb	w3, [x0]
	and	w3, w3, 255
	cmp	w1, w2
	bge	.Lout
	str	w3, [x0, 4]
	cmp	w1, w2
	bge	.Lnever
.Lout:
	mov	w0, w3
	ret
.Lnever:
	mov	w0, 0
	ret
	.size	f, .-f
