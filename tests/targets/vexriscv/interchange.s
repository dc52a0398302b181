# The first nest comes to walk along its rows. The second has a dependence of distance (1, -1).
# test: O3, no-volatile, passes simplify interchange layout peephole schedule
	.globl	columns
columns:
	ble	a1,zero,.L1
	li	a5,12288
	addi	a5,a5,512
	add	a3,a0,a5
	li	a0,-12288
	li	a2,0
	addi	a0,a0,-512
.L3:
	add	a5,a3,a0
.L4:
	lw	a4,0(a5)
	addi	a5,a5,256
	addi	a4,a4,1
	sw	a4,-256(a5)
	bne	a5,a3,.L4
	addi	a2,a2,1
	addi	a3,a3,4
	bne	a1,a2,.L3
.L1:
	ret
	.globl	skewed
skewed:
	li	a5,12288
	addi	a5,a5,768
	li	a6,-12288
	add	a1,a0,a5
	li	a2,0
	li	a0,4
	addi	a6,a6,-512
	li	a7,-236
.L8:
	add	a5,a1,a6
.L9:
	lw	a3,0(a5)
	add	a4,a5,a2
	add	a4,a4,a0
	addi	a3,a3,1
	sw	a3,-256(a4)
	addi	a5,a5,256
	bne	a5,a1,.L9
	addi	a2,a2,-4
	addi	a0,a0,4
	addi	a1,a5,4
	bne	a2,a7,.L8
	ret
