# Both loops of the first nest are counted by the core. A branch keeps the second's outer loop from that.
# test: O3, no-volatile, hardware-loops, passes simplify version jam hardware-loops layout peephole schedule
	.globl	rows
rows:
	ble	a2,zero,.L1
	neg	a3,a3
	slli	a2,a2,2
	mv	a6,a0
	add	t1,a0,a2
	slli	a7,a3,2
	addi	a1,a1,160
	li	a0,0
.L3:
	addi	a5,a1,-160
	li	a3,0
.L4:
	add	a4,a5,a0
	lw	a2,0(a5)
	lw	a4,0(a4)
	addi	a5,a5,4
	mul	a4,a4,a2
	add	a3,a3,a4
	bne	a5,a1,.L4
	sw	a3,0(a6)
	addi	a6,a6,4
	add	a0,a0,a7
	sub	a1,a1,a7
	bne	a6,t1,.L3
.L1:
	ret
	.globl	some_rows
some_rows:
	ble	a2,zero,.L7
	neg	t4,a3
	mv	t3,a0
	slli	t4,t4,2
	addi	a6,a1,160
	li	a7,0
	li	t1,0
.L9:
	addi	a5,a6,-160
	li	a1,0
.L10:
	add	a4,a5,a7
	lw	a0,0(a5)
	lw	a4,0(a4)
	addi	a5,a5,4
	mul	a4,a4,a0
	add	a1,a1,a4
	bne	a5,a6,.L10
	bge	a3,a1,.L11
	sw	a1,0(t3)
.L11:
	addi	t1,t1,1
	addi	t3,t3,4
	add	a7,a7,t4
	sub	a6,a6,t4
	bne	a2,t1,.L9
.L7:
	ret
