# clang gives one location for the whole function, which points into the caller's frame until the prologue
# has run and after the epilogue. It is not shown there.
# function f .Lf .Lf_end
# object sum 12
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
	sw	a5,12(sp) # tdopt-fact: volatile
.L1:
	.loc	1 3
	mv	a4,a1
	xor	t1,a4,a2
.L2:
	.loc	1 4
	mul	a1,t1,a3
	lw	a0,12(sp) # tdopt-fact: volatile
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
