# Loads and products both come late on this core.
	lw	t0, 0(a0)
	mul	t0, t0, a1
	add	a2, a2, t0
	lw	t1, 4(a0)
	mul	t1, t1, a1
	add	a3, a3, t1
