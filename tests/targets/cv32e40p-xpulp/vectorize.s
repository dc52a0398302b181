# A clamp becomes a maximum of four bytes. In the second loop each byte needs the one before.
# test: O3, no-volatile, passes simplify vectorize layout peephole schedule
	.globl	floor_at_three
floor_at_three:
	ble	a1,zero,.L1
	add	a1,a0,a1
	li	a4,3
.L4:
	lbu	a5,0(a0)
	bge	a5,a4,.L3
	li	a5,3
.L3:
	sb	a5,0(a0)
	addi	a0,a0,1
	bne	a1,a0,.L4
.L1:
	ret
	.globl	running
running:
	ble	a1,zero,.L7
	add	a1,a0,a1
	li	a3,3
.L10:
	lbu	a5,0(a0)
	bge	a5,a3,.L9
	li	a5,3
.L9:
	lbu	a4,1(a0)
	addi	a0,a0,1
	add	a5,a5,a4
	sb	a5,2(a0)
	bne	a1,a0,.L10
.L7:
	ret
