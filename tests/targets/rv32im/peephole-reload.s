# Only the slot that no other code can see is private.
# test: passes peephole
	.globl	private, escaped
private:
	addi	sp, sp, -16
	sw	a1, 12(sp)	# tdopt-fact: local
	lw	a2, 12(sp)	# tdopt-fact: local
	add	a0, a0, a2
	addi	sp, sp, 16
	ret
escaped:
	addi	sp, sp, -16
	sw	sp, 0(a3)
	sw	a1, 12(sp)	# tdopt-fact: local
	lw	a2, 12(sp)	# tdopt-fact: local
	add	a0, a0, a2
	addi	sp, sp, 16
	ret
