// test: O2, passes select
// Accesses that may be volatile keep their number and width.
	.globl	fill
fill:
	str	x2, [x0]
	str	x3, [x0, 8]
	ret
