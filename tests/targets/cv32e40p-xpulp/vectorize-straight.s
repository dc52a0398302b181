# Straight code is packed and shuffled, unless a store may reach a later load.
# test: O3, no-volatile, passes simplify vectorize layout peephole schedule
	.globl	reversed
reversed:
	lbu	a3,2(a1)
	lbu	t1,1(a2)
	lbu	a4,1(a1)
	lbu	a7,2(a2)
	lbu	a5,0(a1)
	lbu	a6,3(a2)
	lbu	a1,3(a1)
	lbu	a2,0(a2)
	add	a3,a3,t1
	add	a4,a4,a7
	add	a2,a1,a2
	add	a5,a5,a6
	sb	a2,0(a0)
	sb	a3,1(a0)
	sb	a4,2(a0)
	sb	a5,3(a0)
	ret
	.globl	chained
chained:
	lbu	a5,0(a0)
	mul	a5,a5,a5
	andi	a5,a5,0xff
	sb	a5,1(a0)
	mul	a5,a5,a5
	andi	a5,a5,0xff
	sb	a5,2(a0)
	mul	a5,a5,a5
	andi	a5,a5,0xff
	sb	a5,3(a0)
	mul	a5,a5,a5
	sb	a5,4(a0)
	ret
