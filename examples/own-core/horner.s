	.text
# int horner(const int *c, int x): (c[0] * x + c[1]) * x + c[2]
	.globl	horner
# tdopt: abi
horner:
	lw	a2, 0(a0)
	mul	a3, a2, a1
	lw	a4, 4(a0)
	add	a2, a3, a4
	mul	a3, a2, a1
	lw	a5, 8(a0)
	add	a0, a3, a5
	ret

# Exits with 0 if 2x^2 + 3x + 4 is 234 at x = 10.
	.globl	_start
_start:
	lui	a0, %hi(coefficients)
	addi	a0, a0, %lo(coefficients)
	li	a1, 10
	call	horner
	addi	a0, a0, -234
	snez	a0, a0
	li	a7, 93
	ecall

	.data
coefficients:
	.word	2, 3, 4
