# Each copy keeps its test, and the pointer catches up on the way out.
# test: O3, passes unroll layout
	.globl	f
	.type	f, @function
f:
.L1:	lbu	t0, 0(a0)
	addi	a0, a0, 1
	bnez	t0, .L1
	ret
