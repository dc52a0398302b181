# Calls `unsigned kernel(void)`, prints the result in hexadecimal and exits, by system calls.
	.text
	.globl	_start
_start:	call	kernel
	addi	sp, sp, -16
	mv	t0, sp
	li	t1, 8
1:	srli	t2, a0, 28
	andi	t2, t2, 15
	slli	a0, a0, 4
	sltiu	t3, t2, 10
	bnez	t3, 2f
	addi	t2, t2, 'a' - '0' - 10
2:	addi	t2, t2, '0'
	sb	t2, 0(t0)
	addi	t0, t0, 1
	addi	t1, t1, -1
	bnez	t1, 1b
	li	t2, '\n'
	sb	t2, 0(t0)
	li	a0, 1
	mv	a1, sp
	li	a2, 9
	li	a7, 64
	ecall
	li	a0, 0
	li	a7, 93
	ecall
