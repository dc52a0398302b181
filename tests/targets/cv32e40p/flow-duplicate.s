# The jump to the loop's test becomes a copy of the test.
# test: O3, passes layout duplicate
	.text
	.globl	f
	.type	f, @function
f:
.Lloop:
	lw	a5,0(a0)
	bltz	a5,.Lnegative
	sw	a5,0(a2)
.Lnext:
	addi	a0,a0,4
	bne	a0,a1,.Lloop
	ret
.Lnegative:
	sw	a5,0(a3)
	j	.Lnext
	.size	f, .-f
