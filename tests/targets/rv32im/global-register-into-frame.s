# The callee may move the reserved pointer, so the store must still go through it.
# test: O2
	.globl	f
	# tdopt: reserve s11
f:
	addi	sp, sp, -32
	sw	ra, 28(sp)
	addi	s11, sp, 8
	call	g
	sw	a0, 0(s11)
	lw	a0, 8(sp)
	lw	ra, 28(sp)
	addi	sp, sp, 32
	ret
