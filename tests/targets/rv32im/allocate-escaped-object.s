# The object keeps its offset. s1 is saved for nothing, and its save goes.
# test: O2, passes allocate
	.text
	.globl	f
	.type	f, @function
f:
	addi	sp,sp,-32
	sw	ra,28(sp)
	sw	s1,24(sp)
	addi	s1,a0,1
	sw	s1,12(sp)
	addi	a0,sp,8
	call	g
	lw	a0,12(sp)
	lw	ra,28(sp)
	lw	s1,24(sp)
	addi	sp,sp,32
	ret
	.size	f, .-f
