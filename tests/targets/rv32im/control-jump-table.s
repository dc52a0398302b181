# The cases read a2, so it is live at the jump.
	.globl	f
f:	li	a2, 7
	lui	a5, %hi(.Ltable)
	addi	a5, a5, %lo(.Ltable)
	slli	a0, a0, 2
	add	a0, a0, a5
	lw	a0, 0(a0)
	jr	a0
	.section .rodata
.Ltable: .word	.Lfirst, .Lsecond
	.text
.Lfirst:
	li	a2, 8
.Lsecond:
	addi	a0, a2, 1
	ret
