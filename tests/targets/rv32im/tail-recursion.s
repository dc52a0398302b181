# Euclid's algorithm becomes a loop. A weak function may be replaced, so it keeps its call.
# test: O2, passes tail-calls
	.text
	.type	gcd, %function
gcd:
	# tdopt-fact: function inline tail-calls
	addi	sp,sp,-16
	sw	ra,12(sp)
	beqz	a1,.L1
	remu	a5,a0,a1
	mv	a0,a1
	mv	a1,a5
	call	gcd
.L1:
	lw	ra,12(sp)
	addi	sp,sp,16
	ret
	.size	gcd, .-gcd
	.globl	f
	.type	f, %function
f:
	# tdopt-fact: function inline tail-calls
	tail	gcd
	.size	f, .-f
	.weak	weak
	.type	weak, %function
weak:
	# tdopt-fact: function inline tail-calls
	beqz	a1,.L2
	remu	a5,a0,a1
	mv	a0,a1
	mv	a1,a5
	tail	weak
.L2:
	ret
	.size	weak, .-weak
	.ident	"clang version 22"
