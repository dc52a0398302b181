# Every result has arrived before the branch takes effect.
	.globl	f
f:	li	a3, 0x12345678
.Lloop:	lw	t0, 0(a0)
	addi	a0, a0, 4
	div	a3, a3, t0
	bne	a0, a1, .Lloop
	mv	a0, a3
	ret
