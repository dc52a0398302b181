# `setjmp` returns twice, so the slot is read again after it.
	.globl	f
f:	addi	sp, sp, -16
	sw	ra, 12(sp)
	sw	zero, 8(sp)
	call	setjmp
	lw	a1, 8(sp)
	bnez	a0, .Lout
	li	a1, 1
	sw	a1, 8(sp)
	call	g
.Lout:	mv	a0, a1
	lw	ra, 12(sp)
	addi	sp, sp, 16
	ret
