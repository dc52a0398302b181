# The second number is one addition from the first. The third is too far.
# test: passes merge-constants
	li	t0, 0x12345678
	li	t1, 0x12345680
	li	t2, 0x12355678
