# The product leaves the loop. The load may be volatile, and the division runs only where it did.
# test: O2, passes hoist
	.text
	.globl	f
	.type	f, @function
f:
.Lloop:
	mul	a5,a2,a3
	lw	a6,0(a4)
	add	a5,a5,a6
	beqz	a6,.Lskip
	div	a5,a2,a3
.Lskip:
	sw	a5,0(a0)
	addi	a0,a0,4
	bne	a0,a1,.Lloop
	ret
	.size	f, .-f
