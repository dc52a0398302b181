@ GNU as needs `addw` spelt out under a condition.
@ test: O2
	.syntax unified
	.thumb
	.text
	.globl	bias
	.type	bias, %function
bias:
	addw	r3, r0, #511
	cmp	r0, #0
	it	lt
	movlt	r0, r3
	bx	lr
	.size	bias, .-bias
