# With no SIMD, and a trap on misaligned words, the first loop is peeled until it is aligned.
# In the second, the two streams can never both be aligned.
# test: O3, no-volatile, passes simplify vectorize layout peephole schedule
	.globl	invert
invert:
	ble	a1,zero,.L1
	add	a1,a0,a1
.L3:
	lbu	a5,0(a0)
	addi	a0,a0,1
	xori	a5,a5,90
	sb	a5,-1(a0)
	bne	a0,a1,.L3
.L1:
	ret
	.globl	shifted
shifted:
	ble	a1,zero,.L6
	add	a1,a0,a1
.L8:
	lbu	a5,1(a0)
	addi	a0,a0,1
	xori	a5,a5,90
	sb	a5,-1(a0)
	bne	a1,a0,.L8
.L6:
	ret
