# Only possible aliasing orders accesses: in `may_alias`, a1 could be a0 + 4.
# test: no-volatile
	.globl	apart, may_alias
apart:
	lw	t0, 0(a0)
	sw	t0, 8(a0)
	lw	t1, 4(a0)
	sw	t1, 12(a0)
	ret
may_alias:
	lw	t0, 0(a0)
	sw	t0, 0(a1)
	lw	t1, 4(a0)
	sw	t1, 12(a0)
	ret
