# No assumption lets an access cross a fence.
# test: no-volatile
	lw	t0, 0(a0)
	addi	t0, t0, 1
	sw	t0, 0(a0)
	fence
	lw	t1, 4(a0)
