# The load may read what the turn before stored, so it waits a cycle, and the bound counts that.
# test: O3, no-volatile, passes pipeline schedule
	.globl	set_bits
set_bits:
	li	a6, 1
.Lloop:
	srli	a3, a1, 3
	add	a3, a0, a3
	lbu	a4, 0(a3)
	andi	a5, a1, 7
	sll	a5, a6, a5
	or	a4, a4, a5
	sb	a4, 0(a3)
	addi	a1, a1, 1
	bne	a1, a2, .Lloop
	ret
