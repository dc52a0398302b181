# A delay loop keeps its instructions, though its count is constant.
# test: O3
	.globl	f
	.type	f, @function
f:	li	t0, 8
.L1:	addi	t0, t0, -1
	bnez	t0, .L1
	ret
