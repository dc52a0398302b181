# These routines link through t0, and move the stack pointer.
	.globl	f
f:	call	t0, __riscv_save_1
	mv	s0, a0
	call	g
	add	a0, a0, s0
	tail	__riscv_restore_1
