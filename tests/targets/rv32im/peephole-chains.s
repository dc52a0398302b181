# The last two offsets do not fit one immediate.
# test: passes peephole
	addi	a0, a0, 4
	addi	a0, a0, 8
	slli	a1, a1, 2
	slli	a1, a1, 3
	addi	a2, a2, 2000
	addi	a2, a2, 2000
