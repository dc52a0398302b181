# The first nest's rows follow each other. The second's have gaps.
# test: O3, no-volatile, passes simplify collapse layout peephole schedule
	.globl	whole
whole:
	ble	a0,zero,.L1
	slli	a7,a1,2
	ble	a1,zero,.L1
	li	a6,0
.L4:
	mv	a5,a2
	li	a3,0
.L3:
	lw	a4,0(a5)
	addi	a3,a3,1
	addi	a5,a5,4
	addi	a4,a4,5
	sw	a4,-4(a5)
	bne	a1,a3,.L3
	addi	a6,a6,1
	add	a2,a2,a7
	bne	a6,a0,.L4
.L1:
	ret
	.globl	gapped
gapped:
	addi	a7,a1,1
	ble	a0,zero,.L8
	slli	a7,a7,2
	ble	a1,zero,.L8
	li	a6,0
.L11:
	mv	a5,a2
	li	a3,0
.L10:
	lw	a4,0(a5)
	addi	a3,a3,1
	addi	a5,a5,4
	addi	a4,a4,5
	sw	a4,-4(a5)
	bne	a1,a3,.L10
	addi	a6,a6,1
	add	a2,a2,a7
	bne	a6,a0,.L11
.L8:
	ret
