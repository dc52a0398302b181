# A signed division rounds towards zero, so it is no shift.
# test: passes peephole
	li	t0, 8
	mul	a0, a0, t0
	divu	a1, a1, t0
	remu	a2, a2, t0
	div	a3, a3, t0
