// The indexed loads share one pointer, and the guards compare through the flags.
// test: O3, passes unroll layout
	.globl	f
	.type	f, %function
f:	mov	x9, #0
	mov	w10, #0
.L1:	ldr	w11, [x0, x9, lsl #2]
	add	x9, x9, #1
	add	w10, w10, w11
	cmp	w1, w9
	b.gt	.L1
	mov	w0, w10
	ret
