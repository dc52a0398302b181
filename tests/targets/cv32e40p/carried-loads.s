# The first loop loads each element once. The second may change the next one through its table.
# test: O3, no-volatile, passes simplify scalar-replacement layout peephole schedule
	.globl	smooth
smooth:
	ble	a2,zero,.L1
	slli	a2,a2,2
	add	a3,a1,a2
.L3:
	lw	a4,4(a1)
	lw	a5,0(a1)
	addi	a1,a1,4
	addi	a0,a0,4
	add	a5,a5,a4
	lw	a4,4(a1)
	add	a5,a5,a4
	sw	a5,-4(a0)
	bne	a3,a1,.L3
.L1:
	ret
	.globl	scatter
scatter:
	ble	a2,zero,.L6
	slli	a2,a2,2
	add	a2,a1,a2
.L8:
	lw	a5,0(a1)
	lw	a4,4(a1)
	lw	a3,8(a1)
	slli	a5,a5,2
	add	a5,a0,a5
	add	a4,a4,a3
	sw	a4,0(a5)
	addi	a1,a1,4
	bne	a2,a1,.L8
.L6:
	ret
