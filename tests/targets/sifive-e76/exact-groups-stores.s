# test: O3, verbose, no-volatile, passes exact
# A store loses a cycle after arithmetic, so the best order renames t0 and stores all at the end.
	.globl	f
f:	lw	t0, 0(a0)
	mul	t0, t0, a1
	sw	t0, 0(a0)
	lw	t0, 4(a0)
	mul	t0, t0, a1
	sw	t0, 4(a0)
	lw	t0, 8(a0)
	mul	t0, t0, a1
	sw	t0, 8(a0)
	ret
