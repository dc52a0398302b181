# Control may come to .Lresume from anywhere, with anything in t3.
	.globl	f
f:	la	t0, .Lresume
	sw	t0, 0(a1)
	li	t3, 1
.Lresume:
	li	t3, 1
	add	a0, a0, t3
	ret
