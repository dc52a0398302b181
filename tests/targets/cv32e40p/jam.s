# The first nest shares its loads of `b` among four rows. The second has a dependence of distance (1, -1).
# test: O3, no-volatile, passes simplify jam layout peephole schedule
	.globl	product
product:
	ble	a3,zero,.L1
	slli	a3,a3,2
	mv	a7,a0
	addi	a6,a1,64
	add	t1,a0,a3
.L3:
	addi	a5,a6,-64
	mv	a3,a2
	li	a1,0
.L4:
	lw	a4,0(a5)
	lw	a0,0(a3)
	addi	a5,a5,4
	addi	a3,a3,4
	mul	a4,a4,a0
	add	a1,a1,a4
	bne	a6,a5,.L4
	sw	a1,0(a7)
	addi	a7,a7,4
	addi	a6,a6,64
	bne	a7,t1,.L3
.L1:
	ret
	.globl	skewed
skewed:
	ble	a2,zero,.L7
	slli	a7,a2,4
	add	a7,a7,a2
	addi	a6,a0,68
	slli	a7,a7,2
	add	a7,a6,a7
.L9:
	addi	a5,a6,-64
	mv	a2,a1
	mv	a3,a6
.L10:
	lw	a4,0(a5)
	lw	a0,0(a2)
	addi	a5,a5,4
	addi	a2,a2,4
	mul	a4,a4,a0
	addi	a3,a3,4
	sw	a4,-4(a3)
	bne	a6,a5,.L10
	addi	a6,a6,68
	bne	a6,a7,.L9
.L7:
	ret
