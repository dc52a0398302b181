# Without interlocks, a block lasts until its last result has arrived.
	.globl square
square:	lw a1, 0(a0)
	mul a0, a1, a1
	ret
