# The call has no argument on the stack, so the frame may grow below the array for a new save.
# test: O2, passes hoist
	.text
	.globl	f
	.type	f, @function
f:
	# tdopt-fact: function results=a0
	addi	sp,sp,-16
	sw	ra,12(sp)
	sw	s0,8(sp)
	mv	s0,a0
.L1:
	sw	s0,0(sp)	# tdopt-fact: plain
	sw	s0,4(sp)	# tdopt-fact: plain
	lui	a1,0x12345
	addi	a1,a1,0x678
	mv	a0,sp
	add	a1,a1,s0
	call	g	# tdopt-fact: arguments=a0,a1 in-registers
	bnez	a0,.L1	# tdopt-fact: taken=0.9900
	lw	ra,12(sp)
	lw	s0,8(sp)
	addi	sp,sp,16
	ret
	.size	f, .-f
	.ident	"GCC: 12.2.0"
