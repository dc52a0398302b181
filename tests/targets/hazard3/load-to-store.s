# A store takes its data straight from the load before it, but not its address.
	lbu	a3, 0(a0)
	sb	a3, 0(a1)
	lw	a4, 4(a0)
	sw	a2, 0(a4)
	addi	a5, a5, 1
