	.text
	.globl	_start
_start:	li	a0, -2
	li	a1, 2
	call	enter
	li	a7, 93
	ecall

	.type	enter, @function
enter:	la	t0, steps
	slli	a1, a1, 2
	add	t0, t0, a1
	jr	t0
	.size	enter, .-enter

	.type	steps, @function
steps:	addi	a0, a0, 1
	addi	a0, a0, 1
	addi	a0, a0, 1
	addi	a0, a0, 1
	ret
	.size	steps, .-steps
