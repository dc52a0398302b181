	.text
	.globl	readable
	.type	readable, @function
readable:
	lla	t0, 1f
	sd	t0, 0(a1)	# on bare metal: csrrw t0, mtvec, t0
	li	a1, 0
	lw	t1, 0(a0)
	li	a1, 1
1:	mv	a0, a1
	ret
	.size	readable, .-readable
