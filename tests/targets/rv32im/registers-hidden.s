# The store overwrites t0 with part of the address, so both `li` are needed.
	li	t0, 5
	sw	t0, 0(a0)
	sw	a1, x, t0
	li	t0, 5
