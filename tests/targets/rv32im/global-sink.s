# Only one way needs the shift. The sum stays, since moving it would keep two values alive for one.
# test: O2, passes sink
	.text
	.globl	f
	.type	f, @function
f:
	add	a5,a1,a2
	slli	a5,a5,2
	beqz	a3,.Lrare
	ret
.Lrare:
	sw	a5,0(a0)
	ret
	.size	f, .-f
