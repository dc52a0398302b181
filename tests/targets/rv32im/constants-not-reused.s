# One path overwrites a5, and so may a call.
# test: passes merge-constants
	.globl	f
f:	addi	sp, sp, -16
	sw	ra, 12(sp)
	lui	a5, 0x10000
	beqz	a1, .Ljoin
	lw	a5, 0(a5)
	sw	a5, 0(a0)
.Ljoin:
	lui	a5, 0x10000
	sw	a2, 8(a5)
	call	g
	lui	a5, 0x10000
	sw	a0, 8(a5)
	lw	ra, 12(sp)
	addi	sp, sp, 16
	ret
