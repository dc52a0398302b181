# The colder way gets its own copy of the join, and goes round from there.
# test: O2, passes superblocks layout, runs f 90 9000 2000 9000 90
	.text
	.globl	f
	.type	f, @function
f:
	# tdopt-fact: function results=a0
	li	a2,0
.L1:
	lw	a3,0(a0)	# tdopt-fact: plain
	bgez	a3,.L2
	sw	zero,0(a0)	# tdopt-fact: plain
.L2:
	add	a2,a2,a3
	addi	a0,a0,4
	bne	a0,a1,.L1
	mv	a0,a2
	ret
	.size	f, .-f
	.ident	"GCC: 12.2.0"
