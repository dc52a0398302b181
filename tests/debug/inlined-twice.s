# Each copy of `scale` gets a frame, and its own `v`. The caller's `x` shows in both, but never by its entry
# value from within one.
# function scale .Lscale .Lscale_end
# variable v .Lscale .L1 a0
# function f .Lf .Lf_end
# variable x .Lf .L2 a0 .L2 .L3 s0
	.file	1 "a.c"
	.text
	.type	scale, %function
scale:
	# tdopt-fact: function inline tail-calls
.Lscale:
	.cfi_startproc
	.loc	1 2
	xori	a5,a0,5
	.loc	1 3
	mul	a0,a5,a0
.L1:
	ret
	.cfi_endproc
.Lscale_end:
	.size	scale, .-scale
	.globl	f
	.type	f, %function
f:
	# tdopt-fact: function inline tail-calls
.Lf:
	.cfi_startproc
	.loc	1 8
	addi	sp,sp,-16
	.cfi_def_cfa_offset	16
	sw	ra,12(sp)
	sw	s0,8(sp)
	.cfi_offset	1, -4
	.cfi_offset	8, -8
	mv	s0,a0
.L2:
	.loc	1 9
	call	scale
	.loc	1 10
	call	scale
	.loc	1 11
	add	a0,a0,s0
	lw	ra,12(sp)
	lw	s0,8(sp)
.L3:
	addi	sp,sp,16
	.cfi_def_cfa_offset	0
	ret
	.cfi_endproc
.Lf_end:
	.size	f, .-f
	.ident	"clang version 22"
