	.globl	f
f:	lw	t0, 0(a0)
	.pushsection .rodata
message: .string "here"
	.popsection
	lw	t1, 4(a0)
	add	t0, t0, t1
	lw	t2, 8(a0)
	add	a0, t0, t2
	ret
