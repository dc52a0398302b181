# The `la` stays where relaxation is off.
	lw	t0, 0(a0)
	add	t1, t0, t2
	.option	push
	.option	norelax
	la	gp, __global_pointer$
	.option	pop
	lw	t3, 4(a0)
