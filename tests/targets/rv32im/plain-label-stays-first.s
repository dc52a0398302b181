# A label that nothing declares or names still marks the entry: no new code goes before it.
# test: O2
scale:
	addi	sp, sp, -16
	sw	ra, 12(sp)
	mv	a0, a1
	lw	ra, 12(sp)
	addi	sp, sp, 16
	ret
