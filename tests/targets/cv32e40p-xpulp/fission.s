# The first loop's bytes are split off and packed. In the second, each part reads what the other wrote.
# test: O3, no-volatile, passes simplify fission vectorize layout peephole schedule
	.globl	apart
apart:
	ble	a3,zero,.L5
	mv	a6,a0
	add	a3,a0,a3
	li	a7,255
	li	a0,1
.L4:
	lbu	a5,0(a6)
	addi	a5,a5,9
	ble	a5,a7,.L3
	li	a5,255
.L3:
	sb	a5,0(a6)
	lw	a5,0(a1)
	addi	a6,a6,1
	addi	a1,a1,4
	xor	a5,a0,a5
	mul	a5,a5,a2
	xor	a4,a2,a5
	srli	a5,a5,13
	xor	a4,a4,a5
	mul	a4,a4,a2
	srli	a5,a4,13
	xor	a4,a2,a4
	xor	a5,a5,a4
	mul	a5,a5,a2
	srli	a4,a5,13
	xor	a5,a2,a5
	xor	a4,a4,a5
	mul	a4,a4,a2
	srli	a5,a4,13
	xor	a4,a2,a4
	xor	a5,a5,a4
	mul	a5,a5,a2
	srli	a4,a5,13
	xor	a5,a2,a5
	xor	a5,a4,a5
	mul	a5,a5,a2
	srli	a0,a5,13
	xor	a0,a0,a5
	bne	a6,a3,.L4
	ret
.L5:
	li	a0,1
	ret
	.globl	tied
tied:
	ble	a2,zero,.L12
	mv	a3,a0
	add	a2,a0,a2
	li	a6,255
	li	a0,1
.L11:
	lbu	a5,0(a3)
	addi	a5,a5,9
	ble	a5,a6,.L10
	li	a5,255
.L10:
	sb	a5,0(a3)
	lbu	a5,-1(a3)
	addi	a3,a3,1
	xor	a5,a5,a0
	mul	a5,a5,a1
	xor	a4,a1,a5
	srli	a5,a5,13
	xor	a4,a4,a5
	mul	a4,a4,a1
	srli	a5,a4,13
	xor	a4,a1,a4
	xor	a5,a5,a4
	mul	a5,a5,a1
	srli	a4,a5,13
	xor	a5,a1,a5
	xor	a4,a4,a5
	mul	a4,a4,a1
	srli	a5,a4,13
	xor	a4,a1,a4
	xor	a5,a5,a4
	mul	a5,a5,a1
	srli	a4,a5,13
	xor	a5,a1,a5
	xor	a5,a4,a5
	mul	a5,a5,a1
	srli	a0,a5,13
	xor	a0,a0,a5
	sb	a0,0(a3)
	bne	a2,a3,.L11
	ret
.L12:
	li	a0,1
	ret
