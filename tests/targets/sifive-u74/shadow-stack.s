# test: O2
# The landing pad and the shadow stack's push and check stay where they are, however they are spelt.
	.attribute arch, "rv64gc_zicfilp1p0_zicfiss1p0_zcmop"
	.text
	.globl	guarded
	.type	guarded, @function
guarded:
	lpad	0
	c.mop.1
	addi	sp, sp, -16
	sd	ra, 8(sp)
	ld	a0, 0(a0)
	addi	a0, a0, 1
	addi	a0, a0, 2
	call	other
	ld	ra, 8(sp)
	addi	sp, sp, 16
	sspopchk	ra
	ret
	.size	guarded, .-guarded
