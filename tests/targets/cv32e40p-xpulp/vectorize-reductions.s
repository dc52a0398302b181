# A dot product of halves, the greatest of some bytes, and a hash whose order must stay.
# test: O3, no-volatile, passes simplify vectorize layout peephole schedule
	.globl	dot
dot:
	ble	a2,zero,.L4
	slli	a2,a2,1
	mv	a5,a0
	add	a2,a0,a2
	li	a0,0
.L3:
	lh	a4,0(a5)
	lh	a3,0(a1)
	addi	a5,a5,2
	addi	a1,a1,2
	mul	a4,a4,a3
	add	a0,a0,a4
	bne	a2,a5,.L3
	ret
.L4:
	li	a0,0
	ret
	.globl	peak
peak:
	mv	a5,a0
	mv	a0,a2
	ble	a1,zero,.L7
	add	a1,a5,a1
.L10:
	lb	a4,0(a5)
	bge	a0,a4,.L9
	mv	a0,a4
.L9:
	addi	a5,a5,1
	bne	a1,a5,.L10
.L7:
	ret
	.globl	hash
hash:
	ble	a1,zero,.L16
	mv	a5,a0
	add	a1,a0,a1
	li	a0,0
.L15:
	lb	a4,0(a5)
	srai	a0,a0,1
	addi	a5,a5,1
	add	a0,a4,a0
	bne	a5,a1,.L15
	ret
.L16:
	li	a0,0
	ret
