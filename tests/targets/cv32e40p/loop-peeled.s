# Only the first turn finds the flag clear.
# test: O3, passes peel
	.globl	f
	.type	f, @function
f:	li	t1, 0
.L1:	lw	t0, 0(a0)
	bnez	t1, .L2
	sw	t0, 0(a2)
.L2:	li	t1, 1
	addi	a0, a0, 4
	bne	a0, a1, .L1
	ret
