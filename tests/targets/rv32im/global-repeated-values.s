# The product after the join is known on one way in, and is computed only on the other.
# test: O2, passes simplify
	.text
	.globl	f
	.type	f, @function
f:
	beqz	a3,.Lother
	mul	a4,a0,a1
	sw	a4,0(a2)
	j	.Ljoin
.Lother:
	sw	zero,4(a2)
.Ljoin:
	mul	a0,a1,a0
	ret
	.size	f, .-f
