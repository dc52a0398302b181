# One pipe loads, so each load pairs with other work.
	lw	t0, 0(a0)
	lw	t1, 4(a0)
	lw	t2, 8(a0)
	mul	a1, a1, a2
	mul	a3, a3, a4
	mul	a5, a5, a6
