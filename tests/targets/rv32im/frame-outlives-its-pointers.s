# test: O2
# The last load may read the local, so the frame must not end where the two paths join.
	.globl	f
f:	addi	sp, sp, -32
	sw	ra, 28(sp)
	sw	s1, 24(sp)
	bnez	a0, .Ljoin
	addi	a0, sp, 4
	call	choose
	mv	a1, a0
.Ljoin:	lw	a0, 0(a1)
	lw	ra, 28(sp)
	lw	s1, 24(sp)
	addi	sp, sp, 32
	ret
