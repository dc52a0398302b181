# `step` is called in a loop and from nowhere else, so `f` saves its registers once.
# test: O2, passes conventions peephole
	.text
	.type	step, @function
step:
	# tdopt-fact: function results=a0
	addi	sp,sp,-16
	sw	ra,12(sp)
	sw	s0,8(sp)
	sw	s1,4(sp)
	mv	s0,a0
	call	g	# tdopt-fact: arguments=a0
	mv	s1,a0
	call	g	# tdopt-fact: arguments=a0
	add	a0,a0,s0
	xor	a0,a0,s1
	lw	ra,12(sp)
	lw	s0,8(sp)
	lw	s1,4(sp)
	addi	sp,sp,16
	ret
	.size	step, .-step
	.globl	f
	.type	f, @function
f:
	# tdopt-fact: function results=a0
	addi	sp,sp,-16
	sw	ra,12(sp)
.L1:
	call	step	# tdopt-fact: arguments=a0
	bnez	a0,.L1	# tdopt-fact: taken=0.9500
	lw	ra,12(sp)
	addi	sp,sp,16
	ret
	.size	f, .-f
	.ident	"GCC: 12.2.0"
