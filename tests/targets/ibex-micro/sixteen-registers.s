# test: O2
# The file names no architecture, but the core has no x16 to x31 to take the place of s0.
	.text
	.globl	reverse
	.type	reverse, @function
reverse:
	addi	sp, sp, -16
	sw	s0, 12(sp)
	lw	a1, 0(a0)
	lw	a2, 4(a0)
	lw	a3, 8(a0)
	lw	a4, 12(a0)
	lw	a5, 16(a0)
	lw	t0, 20(a0)
	lw	t1, 24(a0)
	lw	t2, 28(a0)
	lw	s0, 32(a0)
	sw	s0, 0(a0)
	sw	t2, 4(a0)
	sw	t1, 8(a0)
	sw	t0, 12(a0)
	sw	a5, 16(a0)
	sw	a4, 20(a0)
	sw	a3, 24(a0)
	sw	a2, 28(a0)
	sw	a1, 32(a0)
	lw	s0, 12(sp)
	addi	sp, sp, 16
	ret
	.size	reverse, .-reverse
