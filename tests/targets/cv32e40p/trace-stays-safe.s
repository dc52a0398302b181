# test: O3, no-volatile, passes trace
# Nothing here may fill the first load's delay: the second load may fault, the store would be new on
# one path, and the division's time depends on its operands.
	.globl	f
f:	lw	a5, 0(a0)
	beqz	a5, .Lout
	lw	a4, 0(a1)
	sw	a2, 0(a3)
	divu	a0, a2, a3
	add	a0, a0, a4
.Lout:	ret
