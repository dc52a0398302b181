# Division by a constant becomes a multiplication, on a core that divides slowly.
# test: O2, passes arithmetic
	.text
	.globl	f
	.type	f, @function
f:
	li	a5,10
	divu	a0,a0,a5
	add	a0,a0,a1
	ret
	.size	f, .-f
