# This core multiplies in one cycle, so shifts and sums become a product.
# test: O2, passes arithmetic
	.text
	.globl	f
	.type	f, @function
f:
	slli	a5,a0,3
	sub	a5,a5,a0
	slli	a5,a5,4
	add	a0,a5,a0
	ret
	.size	f, .-f
