# test: O2, passes trace
# Only the way out reads the shifted value, so the shift leaves the other path.
	.globl	f
f:	slli	a4, a1, 3
	bltu	a0, a2, .Lrare
	li	a0, 0
	ret
.Lrare:	add	a0, a0, a4
	ret
