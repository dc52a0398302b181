# int scale(const int *pair): pair[0] * 8 + pair[1] + 0x12344800
	.text
	.globl	scale
# tdopt: abi
scale:
	lui	a3, 0x12345
	addi	a3, a3, -2048
	li	a2, 8
	lw	a4, 0(a0)
	mul	a4, a4, a2
	addi	a6, a0, 4
	lw	a5, 0(a6)
	add	a4, a4, a5
	add	a0, a4, a3
	ret
