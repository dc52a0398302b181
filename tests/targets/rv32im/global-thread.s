# Each way into the join decides its branch, so the flag goes.
# test: O2, passes simplify thread layout
	.text
	.globl	f
	.type	f, @function
f:
	li	a5,0
	beq	a0,a1,.Ljoin
	sw	a0,0(a2)
	li	a5,1
.Ljoin:
	beqz	a5,.Lout
	sw	a1,4(a2)
.Lout:
	ret
	.size	f, .-f
