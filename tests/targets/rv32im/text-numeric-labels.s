	.globl	f
f:
1:	lw	t0, 0(a0)
	beqz	t0, 1f
	lw	t1, 4(a0)
	add	a1, a1, t1
	addi	a0, a0, 8
	j	1b
1:	mv	a0, a1
	ret
