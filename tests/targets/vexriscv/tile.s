# The first nest reads one array by rows and one by columns. The second also has a dependence of distance (1,
# -1).
# test: O3, no-volatile, passes simplify tile layout peephole schedule
	.globl	crossed
crossed:
	ble	a2,zero,.L5
	slli	a7,a2,2
	add	a6,a0,a7
	add	t1,a1,a7
	li	a0,0
.L3:
	sub	a5,a6,a7
	mv	a3,a1
.L4:
	lw	a4,0(a5)
	lw	a2,0(a3)
	addi	a5,a5,4
	addi	a3,a3,240
	xor	a4,a4,a2
	add	a0,a0,a4
	bne	a5,a6,.L4
	addi	a1,a1,4
	addi	a6,a6,240
	bne	a1,t1,.L3
	ret
.L5:
	li	a0,0
	ret
	.globl	skewed
skewed:
	li	a5,16384
	mv	a7,a0
	addi	a5,a5,-1996
	addi	a6,a1,4
	addi	a0,a0,228
	add	a7,a7,a5
.L9:
	addi	a5,a0,-224
	addi	a2,a0,12
	mv	a3,a6
.L10:
	lw	a4,0(a5)
	lw	a1,0(a3)
	addi	a5,a5,4
	addi	a3,a3,240
	xor	a4,a4,a1
	sw	a4,0(a2)
	addi	a2,a2,4
	bne	a5,a0,.L10
	addi	a0,a5,240
	addi	a6,a6,4
	bne	a0,a7,.L9
	ret
