# A local routine may take and give any register.
	.globl	f
f:	mv	t4, ra
	li	t3, 5
	call	helper
	mv	a0, t5
	mv	ra, t4
	ret
helper:
	addi	t5, t3, 1
	ret
