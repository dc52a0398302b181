# test: O2
# A product takes 40 cycles, so even several shifts and additions are faster.
	.text
	.globl	scale
	.type	scale, @function
scale:
	li	a5, 100
	mul	a0, a0, a5
	ret
	.size	scale, .-scale
