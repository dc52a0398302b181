# test: O2, passes trace
# The addition may not fill the load's delay, since the exit still needs a1.
	.globl	needed
needed:
	lw	a5, 0(a0)
	beqz	a5, .Lnull
	addi	a1, a1, 4
	sw	a1, 0(a5)
	li	a1, 0
.Lnull:	mv	a0, a1
	ret

# The step comes up from the latch, past the conditional store, whose offset stays.
	.globl	equivalent
equivalent:
	lbu	a5, 0(a0)
	beqz	a5, .Lskip
	sb	a5, 0(a3)
.Lskip:	addi	a0, a0, 1
	bne	a0, a1, equivalent
	ret
