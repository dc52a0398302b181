# Nothing says that this keeps to the convention: `t0` may be a result, and `g` may change `s1`.
# Only the first value of `t1` goes.
# test: O2, no abi
	.globl	f
f:
	li	s1, 7
	li	t1, 1
	li	t1, 2
	call	g
	li	s1, 7
	addi	t0, a0, 1
	ret
