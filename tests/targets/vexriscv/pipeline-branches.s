# The first loop's load starts during the iteration before. The second's follows a store that may change it.
# test: O3, no-volatile, passes simplify pipeline-branches layout peephole schedule
	.globl	steps
steps:
	ble	a1,zero,.L5
	slli	a1,a1,2
	mv	a5,a0
	add	a2,a0,a1
	li	a3,0
	li	a0,0
.L4:
	lw	a4,0(a5)
	bge	a3,a4,.L3
	srai	a4,a4,28
	add	a0,a0,a4
	xor	a3,a3,a0
.L3:
	addi	a5,a5,4
	bne	a2,a5,.L4
	ret
.L5:
	li	a0,0
	ret
	.globl	stored
stored:
	ble	a2,zero,.L12
	slli	a2,a2,2
	mv	a4,a0
	add	a2,a0,a2
	li	a3,0
	li	a0,0
.L11:
	andi	a5,a3,7
	slli	a5,a5,2
	add	a5,a1,a5
	sw	a0,0(a5)
	lw	a5,0(a4)
	bge	a3,a5,.L10
	srai	a5,a5,28
	add	a0,a0,a5
	xor	a3,a3,a0
.L10:
	addi	a4,a4,4
	bne	a2,a4,.L11
	ret
.L12:
	li	a0,0
	ret
