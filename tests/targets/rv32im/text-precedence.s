# To an assembler, `<<` binds as `*` does and `|` tighter than `+`: these are 9 and 4.
	li	a0, 1 + 1 << 3
	addi	a0, a0, 100
	li	a1, 1 + 1 | 3
	addi	a1, a1, 100
