# test: passes peephole
	.globl	f
f:	addi	t0, a0, 16
	lw	a0, 4(t0)
	lui	t1, %hi(x)
	addi	t1, t1, %lo(x)
	sw	a0, 0(t1)
	ret
