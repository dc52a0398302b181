# `sum` moves from its slot to a register. `late` is placed in t1 before it has a value, and is not shown
# until it has one.
# function f .Lf .Lf_end
# variable n .Lf .L2 a1
# variable sum .L1 .L3 -4
# variable late .Lf .Lf_end t1
	.file	1 "a.c"
	.text
	.globl	f
	.type	f, %function
f:
	# tdopt-fact: function inline tail-calls
.Lf:
	.cfi_startproc
	.loc	1 1
	addi	sp,sp,-16
	.cfi_def_cfa_offset	16
	.loc	1 2
	mul	a5,a0,a1
	sw	a5,12(sp) # tdopt-fact: spill
.L1:
	.loc	1 3
	xor	t1,a1,a2
.L2:
	.loc	1 4
	mul	a1,t1,a3
	lw	a0,12(sp) # tdopt-fact: spill
	.loc	1 5
	sub	a0,a0,a1
.L3:
	addi	sp,sp,16
	.cfi_def_cfa_offset	0
	.loc	1 6
	ret
	.cfi_endproc
.Lf_end:
	.size	f, .-f
	.ident	"clang version 22"
