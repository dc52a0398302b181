# The first loop is aligned by a long form, and the second, after a call of unknown size, by padding.
# The third starts with a short instruction, once that has moved up.
# test: O2, passes align
	.attribute arch, "rv32imc"
	.attribute stack_align, 16
	.globl	f
	.type	f, %function
f:
	# tdopt-fact: function results=a0 inline tail-calls
	addi	sp,sp,-16
	sw	ra,12(sp)
	li	a2,0
.L1:
	lbu	a3,0(a0)
	addi	a0,a0,100
	add	a2,a2,a3
	bne	a0,a1,.L1
	mv	a0,a2
	call	g
.L2:
	lbu	a3,0(a0)
	add	a0,a0,a3
	bnez	a3,.L2
.L3:
	xori	a3,a3,100
	addi	a0,a0,1
	sb	a3,0(a0)
	bne	a0,a1,.L3
	lw	ra,12(sp)
	addi	sp,sp,16
	ret
	.size	f, .-f
