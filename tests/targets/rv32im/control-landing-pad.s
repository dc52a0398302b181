# Only the unwinder reaches .Lpad, which reads s0.
	.globl	f
f:	.cfi_startproc
	.cfi_personality 0, __gxx_personality_v0
	.cfi_lsda 0, .Llsda
	addi	sp, sp, -16
	.cfi_def_cfa_offset 16
	sw	ra, 12(sp)
	sw	s0, 8(sp)
	.cfi_offset 1, -4
	.cfi_offset 8, -8
	li	s0, 5
.Lbegin:
	call	g
.Lend:
	.cfi_remember_state
	lw	ra, 12(sp)
	lw	s0, 8(sp)
	addi	sp, sp, 16
	.cfi_def_cfa_offset 0
	ret
.Lpad:	.cfi_restore_state
	sw	s0, 0(gp)
	call	_Unwind_Resume
	.cfi_endproc
	.section .gcc_except_table, "a", @progbits
.Llsda:	.byte	0xff, 0xff, 3, 13
	.4byte	.Lbegin-f, .Lend-.Lbegin, .Lpad-f
	.byte	0
