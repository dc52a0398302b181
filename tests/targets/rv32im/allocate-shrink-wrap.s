# The early exit needs no frame, and the unwind directives follow the prologue down.
# test: O2, passes allocate
	.text
	.globl	f
	.type	f, @function
f:
	.cfi_startproc
	addi	sp,sp,-16
	.cfi_def_cfa_offset	16
	sw	ra,12(sp)
	sw	s0,8(sp)
	.cfi_offset	1, -4
	.cfi_offset	8, -8
	mv	s0,a0
	beqz	a1,.Lout
	call	g
	add	s0,s0,a0
.Lout:
	mv	a0,s0
	lw	ra,12(sp)
	.cfi_restore	1
	lw	s0,8(sp)
	.cfi_restore	8
	addi	sp,sp,16
	.cfi_def_cfa_offset	0
	ret
	.cfi_endproc
	.size	f, .-f
