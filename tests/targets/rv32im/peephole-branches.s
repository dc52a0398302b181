# test: passes peephole
	.globl	f
f:	slt	t0, a0, a1
	beqz	t0, .Lout
	mv	a0, a1
	j	.Lout
.Lout:
	ret
