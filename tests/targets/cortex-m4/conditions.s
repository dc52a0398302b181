@ A short arm takes a condition, and a conditional store stays one.
@ test: O2, no-volatile
	.syntax unified
	.thumb
	.text
	.globl	clamp
	.type	clamp, %function
clamp:
	cmp	r0, r1
	ble	.L1
	mov	r0, r1
.L1:
	bx	lr
	.size	clamp, .-clamp
	.globl	store_if
	.type	store_if, %function
store_if:
	mov	r3, r1
	cmp	r2, #0
	it	ne
	strne	r3, [r0]
	bx	lr
	.size	store_if, .-store_if
