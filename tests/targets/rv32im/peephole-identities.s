# test: passes peephole
	ori	a0, t0, 0
	andi	a1, t1, -1
	slli	a2, a2, 0
	xor	a3, t2, t2
	mv	a4, a4
