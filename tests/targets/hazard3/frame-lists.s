# Frames are pushed and popped, a last zero joins the pop, and pairs of copies combine.
# test: Os, passes allocate peephole combine
	.attribute arch, "rv32imc_zcmp"
	.globl	zero
	.type	zero, %function
zero:
	# tdopt-fact: function results=a0 inline tail-calls
	addi	sp,sp,-16
	sw	ra,12(sp)
	sw	s0,8(sp)
	sw	s1,4(sp)
	mv	s0,a0
	mv	s1,a1
	call	g
	mv	a0,s0
	mv	a1,s1
	call	h
	li	a0,0
	lw	ra,12(sp)
	lw	s0,8(sp)
	lw	s1,4(sp)
	addi	sp,sp,16
	ret
	.size	zero, .-zero
	.globl	jumps
	.type	jumps, %function
jumps:
	# tdopt-fact: function results=a0 inline tail-calls
	addi	sp,sp,-16
	sw	ra,12(sp)
	sw	s0,8(sp)
	sw	s1,4(sp)
	mv	s0,a0
	mv	s1,a1
	call	g
	mv	a0,s0
	mv	a1,s1
	call	h
	lw	ra,12(sp)
	lw	s0,8(sp)
	lw	s1,4(sp)
	addi	sp,sp,16
	tail	g
	.size	jumps, .-jumps
