# A profile brings `outline` with it, but hot code is still scheduled.
# test: O2, runs f 9000
	.text
	.globl	f
	.type	f, @function
f:
	# tdopt-fact: function results=a0
	lw	a0,0(a0)	# tdopt-fact: plain
	addi	a0,a0,1
	slli	a1,a1,3
	xor	a0,a0,a1
	ret
	.size	f, .-f
	.ident	"GCC: 12.2.0"
