# Four turns of a pointer with a known distance to its end leave no loop, and no step.
# test: O3, passes unroll
	.globl	f
	.type	f, @function
f:	addi	a1, a0, 16
	li	a2, 0
.L1:	lw	t0, 0(a0)
	addi	a0, a0, 4
	add	a2, a2, t0
	bne	a0, a1, .L1
	mv	a0, a2
	ret
