# Each step is folded into the one before, down to one instruction.
# test: verbose, passes merge-constants
	li	t0, 100
	addi	t0, t0, 23
	lui	t1, 0x12345
	addi	t1, t1, 0x600
	addi	t1, t1, 0x600
	addi	t1, t1, 0x400
