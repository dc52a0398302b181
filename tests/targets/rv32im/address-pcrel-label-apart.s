# Each label must stay on its `auipc`, whatever stands between the two.
	.globl	f
f:	.cfi_startproc
	lw	t0, 0(a0)
.Lfirst:
.Ldebug:
	auipc	a5, %pcrel_hi(x)
	lw	a5, %pcrel_lo(.Lfirst)(a5)
	lw	t1, 0(t0)
	lw	t1, 0(t1)
	mul	t2, a1, a1
	mul	t2, t2, t2
	mul	t2, t2, t2
	add	a0, t1, a5
	add	a0, a0, t2
	ret
	.cfi_endproc

	.globl	g
g:	.cfi_startproc
.Lsecond:
	.cfi_remember_state
	auipc	a4, %pcrel_hi(x)
	addi	a4, a4, %pcrel_lo(.Lsecond)
.Lthird:
	auipc	a5, %pcrel_hi(y)
	lw	a5, %pcrel_lo(.Lthird)(a5)
	add	a0, a4, a5
	ret
	.cfi_endproc

	.section .debug_loc
	.word	.Ldebug
