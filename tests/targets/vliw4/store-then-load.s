# The load may read what the store writes, so it waits for the next bundle. The last two are apart.
	.globl	f
f:	sw	a2, 0(a0)
	lw	a3, 0(a1)
	sw	a3, 0(a0)
	sw	a3, 4(a0)
	ret
