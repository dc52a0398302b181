# Any access may be volatile, so the second load stays behind the store.
	lw	t0, 0(a0)
	sw	t0, 8(a0)
	lw	t1, 4(a0)
	sw	t1, 12(a0)
