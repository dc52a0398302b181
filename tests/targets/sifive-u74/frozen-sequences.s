# Nothing enters or leaves a reservation loop.
	.globl	f
f:
1:	lr.w	t0, (a0)
	addi	t0, t0, 1
	addi	t0, t0, 1
	sc.w	t1, t0, (a0)
	bnez	t1, 1b
	ret
