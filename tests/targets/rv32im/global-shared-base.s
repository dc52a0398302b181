# The fields of `table` are reached from its address. `other` and a field out of reach are not.
# test: O2, passes simplify
	.text
	.globl	f
	.type	f, @function
f:
	lui	a0,%hi(table)
	addi	a0,a0,%lo(table)
	lui	a2,%hi(table+8)
	sw	a1,%lo(table+8)(a2)
	lui	a3,%hi(table+4000)
	sw	a1,%lo(table+4000)(a3)
	lui	a4,%hi(other+8)
	sw	a1,%lo(other+8)(a4)
	ret
	.size	f, .-f
