@ GNU as needs `addw` spelt out under a condition.
@ test: O2
	.syntax unified
	.thumb
	.text
	.globl	bias
	.type	bias, %function
bias:
	mov	r12, r0
	cmp	r0, #0
	it	lt
	addwlt	r12, r12, #511
	asr	r0, r12, #9
	bx	lr
	.size	bias, .-bias
