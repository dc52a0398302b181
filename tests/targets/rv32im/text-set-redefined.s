# The two uses of N are 1 and 20.
	.set	N, 1
	li	a0, N
	.set	N, 20
	addi	a0, a0, N
	li	a1, N
