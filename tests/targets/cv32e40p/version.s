# The first nest's guard and count are tested once. The second's inner count depends on its outer loop.
# test: O3, no-volatile, passes simplify version layout peephole schedule
	.globl	box
box:
	mv	t0,a1
	ble	a1,zero,.L9
	addi	sp,sp,-16
	slli	a6,a3,2
	sw	s0,12(sp)
	add	t4,a0,a6
	mv	t5,a2
	mv	a1,a3
	mv	t6,a4
	slli	a7,a4,2
	li	s0,0
	li	t2,0
	li	a0,0
.L3:
	mv	t3,s0
	li	t1,0
	ble	t5,zero,.L6
.L8:
	ble	a1,zero,.L5
	slli	a3,t3,2
	add	a3,a3,t4
	li	a2,0
.L7:
	sub	a5,a3,a6
.L4:
	lw	a4,0(a5)
	slli	a0,a0,1
	addi	a5,a5,4
	add	a0,a0,a4
	bne	a3,a5,.L4
	addi	a2,a2,1
	add	a3,a3,a7
	bne	a1,a2,.L7
.L5:
	addi	t1,t1,1
	addi	t3,t3,1
	bne	t5,t1,.L8
.L6:
	addi	t2,t2,1
	add	s0,s0,t6
	bne	t0,t2,.L3
	lw	s0,12(sp)
	addi	sp,sp,16
	jr	ra
.L9:
	li	a0,0
	ret
	.globl	triangle
triangle:
	mv	t1,a0
	ble	a1,zero,.L22
	addi	t3,a2,1
	li	a6,0
	mv	a3,a0
	slli	t3,t3,2
	li	a7,0
	addi	a6,a6,1
	li	a0,0
	add	a7,a7,a2
	add	a3,a3,t3
	beq	a1,a6,.L18
.L24:
	slli	a5,a7,2
	add	a5,t1,a5
.L21:
	lw	a4,0(a5)
	slli	a0,a0,1
	addi	a5,a5,4
	add	a0,a0,a4
	bne	a5,a3,.L21
	addi	a6,a6,1
	add	a7,a7,a2
	add	a3,a3,t3
	bne	a1,a6,.L24
.L18:
	ret
.L22:
	li	a0,0
	ret
