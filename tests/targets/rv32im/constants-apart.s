# The two halves need not be adjacent.
# test: passes merge-constants
	lui	t0, 0x12345
	add	a0, a1, a2
	addi	t0, t0, 0x678
