// test: passes peephole
	.globl	f
f:	sxtw	x9, w1
	ldr	w9, [x0, x9, lsl #2]
	lsl	w10, w2, #3
	add	w9, w9, w10
	mul	w11, w3, w4
	add	w0, w9, w11
	ret
