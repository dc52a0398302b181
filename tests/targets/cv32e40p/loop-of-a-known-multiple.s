# The length is a multiple of 16 bytes, so only each fourth test can leave.
# test: O3, passes unroll
	.globl	f
	.type	f, @function
f:	andi	a1, a1, -16
	add	a1, a0, a1
.L1:	sw	a2, 0(a0)
	addi	a0, a0, 4
	bne	a0, a1, .L1
	li	a0, 0
	li	a1, 0
	ret
