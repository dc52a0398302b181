# The second load of 0(a0) and the first store to 4(a0) go. The load after the store through a1 stays.
# test: O2, passes memory, no-volatile
	.text
	.globl	f
	.type	f, @function
f:
	lw	a2,0(a0)
	sw	a2,4(a0)
	lw	a3,0(a0)
	addi	a3,a3,1
	sw	a3,4(a0)
	sw	a3,0(a1)
	lw	a0,0(a0)
	ret
	.size	f, .-f
