# Each instruction takes its line along, and a register is described as saved only once it is.
	.file	1 "f.c"
	.globl	f
f:	.cfi_startproc
	.loc	1 1 0
	addi	sp, sp, -16
	.cfi_def_cfa_offset 16
	sw	ra, 12(sp)
	.cfi_offset 1, -4
	.loc	1 2 0
	lw	a2, 0(a0)
	add	a0, a2, a1
	.loc	1 3 0
	call	g
	lw	ra, 12(sp)
	.cfi_restore 1
	addi	sp, sp, 16
	.cfi_def_cfa_offset 0
	ret
	.cfi_endproc
