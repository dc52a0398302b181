# The first two loops become one. In the second pair, the later loop reads what the earlier has yet to write.
# test: O3, no-volatile, passes simplify fuse layout peephole schedule
	.globl	both
both:
	ble	a1,zero,.L5
	slli	a1,a1,2
	add	a4,a0,a1
	mv	a5,a0
	li	a2,0
.L3:
	lw	a3,0(a5)
	addi	a5,a5,4
	add	a2,a2,a3
	bne	a5,a4,.L3
	li	a3,0
.L4:
	lw	a5,0(a0)
	addi	a0,a0,4
	mul	a5,a5,a5
	add	a3,a3,a5
	bne	a0,a4,.L4
	xor	a0,a3,a2
	ret
.L5:
	li	a0,0
	ret
	.globl	ahead
ahead:
	ble	a1,zero,.L13
	slli	a1,a1,2
	mv	a4,a0
	add	a2,a0,a1
	mv	a5,a0
.L11:
	lw	a3,0(a5)
	addi	a5,a5,4
	addi	a3,a3,1
	sw	a3,-4(a5)
	bne	a5,a2,.L11
	li	a0,0
.L12:
	lw	a5,4(a4)
	addi	a4,a4,4
	add	a0,a0,a5
	bne	a4,a2,.L12
	ret
.L13:
	li	a0,0
	ret
