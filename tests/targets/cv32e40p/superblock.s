# The colder way gets its own copy of the join.
# test: O2, passes superblocks layout, runs f 9000 3000 9000
	.text
	.globl	f
	.type	f, @function
f:
	# tdopt-fact: function results=a0
	li	a2,0
	beqz	a1,.L1
	lw	a2,0(a1)	# tdopt-fact: plain
.L1:
	add	a0,a0,a2
	xor	a0,a0,a2
	ret
	.size	f, .-f
	.ident	"GCC: 12.2.0"
