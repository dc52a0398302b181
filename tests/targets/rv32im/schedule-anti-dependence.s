# The second load overwrites what the addition reads, and every register is live at the end.
# test: passes schedule
	lw	t0, 0(a0)
	add	t1, t0, a1
	lw	a1, 4(a0)
