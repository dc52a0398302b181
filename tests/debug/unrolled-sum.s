# In each copy of the body `sum` is that of its own round, and `p` is an offset from the one pointer.
# The tests before the loop stand for no round of it.
# level O3
# function f .Lf .Lf_end
# variable p .Lf .L4 a0
# variable sum .L1 .L2 =0 .L2 .Lf_end a5
	.file	1 "a.c"
	.text
	.globl	f
	.type	f, %function
f:
	# tdopt-fact: function inline tail-calls
.Lf:
	.cfi_startproc
	.loc	1 2
	li	a5,0
.L1:
	.loc	1 3
	bgeu	a0,a1,.L3
.L2:
	.loc	1 4
	lw	a4,0(a0) # tdopt-fact: plain
	mul	a5,a5,a2
	add	a5,a5,a4
	.loc	1 3
	addi	a0,a0,4
	bltu	a0,a1,.L2
.L3:
	.loc	1 5
	mv	a0,a5
.L4:
	ret
	.cfi_endproc
.Lf_end:
	.size	f, .-f
	.ident	"clang version 22"
