# The same calls stand on different frames, which no unwind directive could describe at once.
# test: Os, passes merge-tails
	.text
	.globl	f
	.type	f, %function
f:
	beqz	a0,.L1
	addi	sp,sp,-16
	sw	ra,12(sp)
	call	g
	li	a0,1
	call	exit
.L1:
	li	a0,1
	call	exit
	.size	f, .-f
	.ident	"clang version 22"
