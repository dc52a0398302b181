# The product goes, and the copy with it. A load may be volatile, so both stay.
# test: verbose, passes peephole
	.globl	f
f:	mul	t0, a0, a1
	lw	t1, 0(a0)
	lw	zero, 4(a0)
	add	t2, a0, a1
	mv	a0, t2
	ret
