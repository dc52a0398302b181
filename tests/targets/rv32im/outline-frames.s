# A prologue, a call with its arguments and an epilogue each become a routine, with unwind directives.
# test: Os, passes outline
	.text
	.globl	f
	.type	f, %function
f:
	.cfi_startproc
	addi	sp,sp,-16
	.cfi_def_cfa_offset	16
	sw	ra,12(sp)
	sw	s0,8(sp)
	sw	s1,4(sp)
	.cfi_offset	1, -4
	.cfi_offset	8, -8
	.cfi_offset	9, -12
	li	s0,1
	li	s1,1
	li	a1,1
	li	a2,2
	call	log
	add	a0,s0,s1
	addi	a0,a0,1
	lw	ra,12(sp)
	.cfi_restore	1
	lw	s0,8(sp)
	.cfi_restore	8
	lw	s1,4(sp)
	.cfi_restore	9
	addi	sp,sp,16
	.cfi_def_cfa_offset	0
	ret
	.cfi_endproc
	.size	f, .-f
	.globl	g
	.type	g, %function
g:
	.cfi_startproc
	addi	sp,sp,-16
	.cfi_def_cfa_offset	16
	sw	ra,12(sp)
	sw	s0,8(sp)
	sw	s1,4(sp)
	.cfi_offset	1, -4
	.cfi_offset	8, -8
	.cfi_offset	9, -12
	li	s0,2
	li	s1,2
	li	a1,1
	li	a2,2
	call	log
	add	a0,s0,s1
	addi	a0,a0,2
	lw	ra,12(sp)
	.cfi_restore	1
	lw	s0,8(sp)
	.cfi_restore	8
	lw	s1,4(sp)
	.cfi_restore	9
	addi	sp,sp,16
	.cfi_def_cfa_offset	0
	ret
	.cfi_endproc
	.size	g, .-g
	.globl	h
	.type	h, %function
h:
	.cfi_startproc
	addi	sp,sp,-16
	.cfi_def_cfa_offset	16
	sw	ra,12(sp)
	sw	s0,8(sp)
	sw	s1,4(sp)
	.cfi_offset	1, -4
	.cfi_offset	8, -8
	.cfi_offset	9, -12
	li	s0,3
	li	s1,3
	li	a1,1
	li	a2,2
	call	log
	add	a0,s0,s1
	addi	a0,a0,3
	lw	ra,12(sp)
	.cfi_restore	1
	lw	s0,8(sp)
	.cfi_restore	8
	lw	s1,4(sp)
	.cfi_restore	9
	addi	sp,sp,16
	.cfi_def_cfa_offset	0
	ret
	.cfi_endproc
	.size	h, .-h
	.ident	"clang version 22"
