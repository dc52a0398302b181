# `leaf` writes only a0, so the value that outlives the call needs no saved register.
# test: O2, passes allocate
	.text
	.globl	f
	.type	f, @function
f:
	addi	sp,sp,-16
	sw	ra,12(sp)
	sw	s0,8(sp)
	mv	s0,a1
	call	leaf
	add	a0,a0,s0
	lw	ra,12(sp)
	lw	s0,8(sp)
	addi	sp,sp,16
	ret
	.size	f, .-f
	.type	leaf, @function
leaf:
	slli	a0,a0,3
	ret
	.size	leaf, .-leaf
