# Two loads fit a bundle, and a product must wait for them.
	.globl	f
f:	lw	t0, 0(a0)
	lw	t1, 4(a0)
	lw	t2, 8(a0)
	addi	a1, a1, 1
	mul	t0, t0, t1
	add	a0, t0, t2
	ret
