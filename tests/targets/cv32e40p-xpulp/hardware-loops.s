# A constant count needs no test. An unknown one keeps it, after the hardware loop.
# test: O2, hardware-loops, passes hardware-loops
	.globl	unknown
	.globl	f
	.type	f, @function
f:	addi	t1, a0, 400
.L1:	sw	a1, 0(a0)
	addi	a0, a0, 4
	bne	a0, t1, .L1
	ret
unknown:
.L2:	lw	t0, 0(a0)
	addi	a0, a0, 4
	add	a2, a2, t0
	bltu	a0, a1, .L2
	mv	a0, a2
	ret
