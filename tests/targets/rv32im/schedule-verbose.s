# The longest chain starts first, ties go in source order, and the branch stays last.
# test: verbose, passes schedule
	addi	a4, a4, 1
	addi	a5, a5, 1
	lw	t0, 0(a0)
	mul	t1, t0, a1
	add	a2, a2, t1
	bnez	a3, .Lout
	li	a2, 0
.Lout:
