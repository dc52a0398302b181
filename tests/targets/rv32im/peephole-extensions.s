# A sign-extended byte still needs its mask.
# test: passes peephole
	lbu	t0, 0(a0)
	andi	t0, t0, 255
	lh	t1, 2(a0)
	slli	t1, t1, 16
	srai	t1, t1, 16
	lb	t2, 4(a0)
	andi	t2, t2, 255
