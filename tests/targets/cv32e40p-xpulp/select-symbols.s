# test: O2, passes select
# What names a symbol stays as it is: `la` may go through the global offset table.
	.option	pic
	.globl	element
element:
	la	a1, table
	add	a1, a1, a0
	lw	a0, 0(a1)
	li	a1, 0
	li	a2, 3
	bne	a0, a2, .Lother
	li	a0, 0
.Lother:
	ret
