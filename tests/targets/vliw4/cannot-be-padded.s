# Without interlocks, code whose timing is not known is an error.
	lw	t0, 0(a0)
	my.op	t0
	addi	a0, a0, 4
