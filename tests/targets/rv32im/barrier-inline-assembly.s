# Nothing crosses inline assembly or an unknown instruction, and each may read any register.
	.globl	inline, unknown
inline:
	li	t3, 1
	lw	t0, 0(a0)
	add	a1, t0, a2
#APP
	mv	a0, a0
#NO_APP
	lw	a0, 4(a0)
	ret
unknown:
	li	t3, 1
	lw	t0, 0(a0)
	add	a1, t0, a2
	my.op	a3
	lw	a0, 4(a0)
	ret
