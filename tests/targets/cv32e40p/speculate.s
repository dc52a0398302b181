# The sum fills the cycle in which the branch waits for its load.
# test: O2, passes speculate schedule
	.text
	.globl	f
	.type	f, @function
f:
	# tdopt-fact: function results=a0
	li	a2,0
.L1:
	lw	a0,0(a0)	# tdopt-fact: plain
	beqz	a0,.L2	# tdopt-fact: taken=0.0500
	add	a3,a2,a1
	sw	a3,4(a0)	# tdopt-fact: plain
	addi	a2,a2,1
	bne	a2,a1,.L1	# tdopt-fact: taken=0.9500
.L2:
	mv	a0,a2
	ret
	.size	f, .-f
	.ident	"GCC: 12.2.0"
