# a2 never changes, so each of its two cases gets a loop.
# test: O3, passes unswitch
	.globl	f
	.type	f, @function
f:
.L1:	lw	t0, 0(a0)
	beqz	a2, .L2
	neg	t0, t0
.L2:	sw	t0, 0(a0)
	addi	a0, a0, 4
	bne	a0, a1, .L1
	ret
