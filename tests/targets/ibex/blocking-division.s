# Division holds the whole pipeline, so only the load's delay can be filled.
	div	t2, a2, a3
	add	t3, t2, a4
	lw	t0, 0(a0)
	add	t1, t0, a1
	addi	a5, a5, 1
