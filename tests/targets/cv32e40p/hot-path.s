# The call is rare, so the way past it becomes a loop of its own.
# test: O2, passes hot-paths layout, runs f 100 90000 90 90000 100
	.text
	.globl	f
	.type	f, @function
f:
	# tdopt-fact: function results=
	addi	sp,sp,-16
	sw	ra,12(sp)
	sw	s0,8(sp)
	sw	s1,4(sp)
	mv	s0,a0
	mv	s1,a1
.L1:
	lbu	a0,0(s0)	# tdopt-fact: plain
	bnez	a0,.L2
	call	g	# tdopt-fact: arguments=
.L2:
	addi	s0,s0,1
	bne	s0,s1,.L1
	lw	ra,12(sp)
	lw	s0,8(sp)
	lw	s1,4(sp)
	addi	sp,sp,16
	ret
	.size	f, .-f
	.ident	"GCC: 12.2.0"
