# The label must stay on its `auipc`.
	.globl	f
f:	lw	t0, 0(a0)
	add	a1, t0, a1
.Lhere:	auipc	a5, %pcrel_hi(x)
	lw	a5, %pcrel_lo(.Lhere)(a5)
	add	a0, a1, a5
	ret
