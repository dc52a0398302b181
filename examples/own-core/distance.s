	.text
# int distance(const unsigned char *a, const unsigned char *b, int n): the sum of abs(a[i] - b[i])
	.globl	distance
# tdopt: abi
distance:
	add	a2, a0, a2
	li	a3, 0
.Lnext:
	lbu	a4, 0(a0)
	lbu	a5, 0(a1)
	addi	a0, a0, 1
	addi	a1, a1, 1
	sub	a4, a4, a5
	srai	a5, a4, 31
	xor	a4, a5, a4
	sub	a4, a4, a5
	add	a3, a3, a4
	bne	a0, a2, .Lnext
	mv	a0, a3
	ret

# Exits with 0 if the distance between the two rows is 276.
	.globl	_start
_start:
	lla	a0, rows
	addi	a1, a0, 8
	li	a2, 8
	call	distance
	addi	a0, a0, -276
	snez	a0, a0
	li	a7, 93
	ecall

	.data
rows:
	.byte	3, 1, 4, 1, 5, 9, 2, 255
	.byte	2, 7, 1, 8, 2, 8, 2, 0
