// test: O3, no-volatile, passes pipeline schedule exact
// The store gives up its write-back, so that the next turns' loads can pass it.
	.globl	scale
scale:	ldr	q0, [x0]
	mul	v0.4s, v0.4s, v1.4s
	mul	v0.4s, v0.4s, v2.4s
	str	q0, [x0], #16
	subs	x1, x1, #1
	b.ne	scale
	ret
