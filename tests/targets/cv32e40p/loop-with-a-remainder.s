# The guards send short counts, and limits that would wrap, to the original loop.
# test: O3, passes unroll layout
	.globl	f
	.type	f, @function
f:	li	a2, 0
.L1:	lw	t0, 0(a0)
	addi	a0, a0, 4
	add	a2, a2, t0
	bne	a0, a1, .L1
	mv	a0, a2
	ret
