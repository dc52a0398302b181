@ Dead flags allow short forms, and live ones do not. A test for zero joins its branch.
@ test: Os
	.syntax unified
	.thumb
	.text
	.globl	mix
	.type	mix, %function
mix:
	add	r0, r0, r1
	and	r0, r0, r2
	cmp	r3, #0
	beq	.L1
	eor	r0, r0, r3
	lsl	r0, r0, #2
.L1:
	bx	lr
	.size	mix, .-mix
	.globl	carry
	.type	carry, %function
carry:
	adds	r0, r0, r2
	eor	r1, r1, r0
	adc	r1, r1, r3
	bx	lr
	.size	carry, .-carry
