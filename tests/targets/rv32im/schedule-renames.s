# The two loads can overlap only in different registers.
	.globl	f
f:	lw	a5, 0(a0)
	add	a1, a1, a5
	lw	a5, 4(a0)
	add	a0, a1, a5
	ret
