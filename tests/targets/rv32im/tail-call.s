# Each call is followed by nothing but a return, on one way through a join.
# test: O2, passes tail-calls
	.text
	.globl	f
	.type	f, %function
f:
	# tdopt-fact: function inline tail-calls
	addi	sp,sp,-16
	sw	ra,12(sp)
	beqz	a0,.L1
	call	one
	j	.L2
.L1:
	call	other
.L2:
	lw	ra,12(sp)
	addi	sp,sp,16
	ret
	.size	f, .-f
	.ident	"clang version 22"
