# The constant in s0 goes round a cycle with two entries. It needs no phi, and the checker must not object.
# test: O2, passes allocate
	.text
	.globl	f
	.type	f, @function
f:
	addi	sp,sp,-16
	sw	ra,12(sp)
	sw	s0,8(sp)
	li	s0,127
	beqz	a0,.Lsecond
.Lfirst:
	call	g
	bltu	s0,a0,.Lout
.Lsecond:
	call	h
	bltu	a0,s0,.Lfirst
	bne	a0,s0,.Lsecond
.Lout:
	addi	s0,a0,1
	mv	a0,s0
	lw	ra,12(sp)
	lw	s0,8(sp)
	addi	sp,sp,16
	ret
	.size	f, .-f
