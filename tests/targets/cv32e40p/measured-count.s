# The loop always ran three times. A guard sends other counts to the old loop.
# test: O2, passes unroll layout, runs f 1000 3000 1000
	.text
	.globl	f
	.type	f, @function
f:
	# tdopt-fact: function results=a0
	li	a2,0
.L1:
	lw	a3,0(a0)	# tdopt-fact: plain
	addi	a0,a0,4
	add	a2,a2,a3
	bne	a0,a1,.L1
	mv	a0,a2
	ret
	.size	f, .-f
	.ident	"GCC: 12.2.0"
