# The first loop loads several elements of each array in a row. In the second, each load needs a store.
# test: O3, no-volatile, passes simplify group-loads layout peephole schedule
	.globl	difference
difference:
	ble	a3,zero,.L1
	slli	a3,a3,2
	add	a3,a1,a3
.L3:
	lw	a5,0(a1)
	lw	a4,0(a2)
	addi	a1,a1,4
	addi	a2,a2,4
	sub	a5,a5,a4
	sw	a5,0(a0)
	addi	a0,a0,4
	bne	a1,a3,.L3
.L1:
	ret
	.globl	chained
chained:
	ble	a1,zero,.L6
	slli	a1,a1,2
	add	a3,a0,a1
.L8:
	lw	a5,0(a0)
	lw	a4,4(a0)
	addi	a0,a0,4
	mul	a5,a5,a4
	sw	a5,4(a0)
	bne	a3,a0,.L8
.L6:
	ret
