# The `lui` can go only where nothing else reads it.
# test: passes merge-constants
	.globl	dies, lives
dies:
	lui	t0, 0x12345
	addi	a0, t0, 0x678
	ret
lives:
	lui	a1, 0x12345
	addi	a0, a1, 0x678
	ret
