# The first total stays in a register. The second is an element that the loop also reads.
# test: O3, no-volatile, passes simplify scalar-replacement layout peephole schedule
	.globl	total
total:
	ble	a2,zero,.L1
	lw	a5,0(a0)
	slli	a2,a2,2
	add	a3,a1,a2
.L3:
	lw	a4,0(a1)
	addi	a1,a1,4
	add	a5,a5,a4
	sw	a5,0(a0)
	bne	a3,a1,.L3
.L1:
	ret
	.globl	total_within
total_within:
	ble	a1,zero,.L7
	lw	a4,20(a0)
	slli	a1,a1,2
	mv	a5,a0
	add	a2,a1,a0
.L9:
	lw	a3,0(a5)
	addi	a5,a5,4
	add	a4,a4,a3
	sw	a4,20(a0)
	bne	a2,a5,.L9
.L7:
	ret
