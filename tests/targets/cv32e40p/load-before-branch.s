# An addition fills the load's delay. The high product holds the whole pipeline.
	.globl	f
f:	addi	a2, a2, 1
	addi	a3, a3, 4
	lw	t0, 0(a0)
	mulh	t1, t0, a1
	sw	t1, 0(a3)
	bne	a2, a4, f
	ret
