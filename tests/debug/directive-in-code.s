# A directive is a barrier to the passes, but changes no value, so the variables are still shown after it.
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
	mv	a4,a1
	xor	t1,a4,a2
.L2:
	.option	norelax
	.loc	1 4
	mul	a1,t1,a3
	lw	a0,12(sp) # tdopt-fact: spill
	.loc	1 5
	addi	a0,a0,1
	addi	a0,a0,2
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
