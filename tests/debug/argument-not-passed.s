# `f` may stop passing the argument that `g` never reads, so `unused` must not be shown.
# function g .Lg .Lg_end
# variable used .Lg .L1 a0
# variable unused .Lg .Lg_end a1
	.file	1 "a.c"
	.text
	.type	g, %function
g:
	# tdopt-fact: function tail-calls
.Lg:
	.cfi_startproc
	.loc	1 2
	mul	a0,a0,a0
.L1:
	.loc	1 3
	ret
	.cfi_endproc
.Lg_end:
	.size	g, .-g
	.globl	f
	.type	f, %function
f:
	# tdopt-fact: function inline tail-calls
.Lf:
	.cfi_startproc
	.loc	1 7
	mul	a1,a0,a2
	addi	a0,a0,1
	addi	a0,a0,1
	tail	g
	.cfi_endproc
.Lf_end:
	.size	f, .-f
	.ident	"clang version 22"
