# a2 is 1 on every path that can run, so both branches and the multiplication go.
# test: O2, passes simplify
	.text
	.globl	f
	.type	f, @function
f:
	li	a2,1
	li	a3,0
.Lloop:
	beqz	a2,.Lnever
	mul	a4,a0,a2
	add	a3,a3,a4
.Lback:
	addi	a1,a1,-1
	bnez	a1,.Lloop
	mv	a0,a3
	ret
.Lnever:
	li	a2,7
	j	.Lback
	.size	f, .-f
