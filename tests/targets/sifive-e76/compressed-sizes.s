# Bytes are counted as the assembler will shorten them.
	.attribute arch, "rv32i2p1_m2p0_c2p0"
	addi	a0, a0, 4
	addi	a0, a0, 8
	lw	t3, 0(a1)
