# The interrupted code needs every register: a5 is restored, and no other is borrowed.
	.globl	handler
handler:
	addi	sp, sp, -16
	sw	a5, 12(sp)
	lw	a5, 0(gp)
	sw	a5, 4(gp)
	lw	a5, 8(gp)
	sw	a5, 12(gp)
	lw	a5, 12(sp)
	addi	sp, sp, 16
	mret
