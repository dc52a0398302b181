# The divider holds the whole pipeline, and calls and taken branches lose cycles.
	.globl quotient
quotient:
	beqz a1, .Lzero
	li a2, 0x12345
	div a0, a2, a1
	call report
.Lzero:	tail finish
