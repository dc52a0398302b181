# test: O2, passes select
# A product joins the sum that reads it, also in a sum of products that was added up apart.
	.globl	products
products:
	mul	a1, a1, a2
	mul	a3, a3, a4
	add	a1, a1, a3
	add	a0, a1, a0
	li	a1, 0
	ret

# The addend is read again, so accumulating into it would take a copy, and save nothing.
	.globl	addend_lives_on
addend_lives_on:
	mul	a1, a1, a2
	add	a1, a1, a0
	xor	a0, a0, a1
	ret

# Halfwords multiply and shift in one instruction.
	.globl	fixed_point
fixed_point:
	lh	a2, 0(a0)
	slli	a1, a1, 16
	srai	a1, a1, 16
	mul	a0, a1, a2
	srai	a0, a0, 15
	li	a1, 0
	ret
