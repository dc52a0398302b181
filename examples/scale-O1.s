# int scale(const int *pair): pair[0] * 8 + pair[1] + 0x12344800
	.text
	.globl	scale
# tdopt: abi
scale:
	lw	a4, 0(a0)
	lw	a5, 4(a0)
	li	a3, 0x12345000
	slli	a4, a4, 3
	addi	a3, a3, -2048
	add	a4, a4, a5
	add	a0, a4, a3
	ret
