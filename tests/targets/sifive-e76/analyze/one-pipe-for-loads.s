# Two instructions issue in a cycle, but only one may be an access.
	.globl sum
sum:	lw a1, 0(a0)
	lw a2, 4(a0)
	lw a3, 8(a0)
	lw a4, 12(a0)
	sw a1, 16(a0)
	sw a2, 20(a0)
	add a0, a3, a4
	ret
