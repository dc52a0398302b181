// The sum goes round the loop, and the branch reads flags.
	.globl dot
dot:	ldr s1, [x0], 4
	ldr s2, [x1], 4
	fmadd s0, s1, s2, s0
	subs x2, x2, 1
	b.ne dot
	ret
