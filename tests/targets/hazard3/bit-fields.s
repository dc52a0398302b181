# test: O2
# Narrow fields become Xh3bextm's extractions, and two halves a `pack`. Nine bits are too many.
	.attribute arch, "rv32imac"
	.text
	.globl	fields
	.type	fields, @function
fields:
	srli	a3, a0, 7
	andi	a3, a3, 31
	srl	a4, a0, a1
	andi	a4, a4, 7
	srli	a5, a0, 3
	andi	a5, a5, 511
	sw	a3, 0(a2)
	sw	a4, 4(a2)
	sw	a5, 8(a2)
	ret
	.size	fields, .-fields

	.globl	halves
	.type	halves, @function
halves:
	slli	a0, a0, 16
	srli	a0, a0, 16
	slli	a2, a2, 16
	or	a0, a0, a2
	ret
	.size	halves, .-halves
