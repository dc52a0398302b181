@ A copy goes, and no instruction that sets the flags comes between a comparison and its branch.
@ test: O2, no-volatile
	.syntax unified
	.thumb
	.text
	.globl	mask
	.type	mask, %function
mask:
	movs	r3, r0
	ands	r3, r1
	movs	r0, r3
	ldr	r1, [r2]
	adds	r1, r1, #1
	cmp	r0, r1
	bhi	.L1
	adds	r0, #200
.L1:
	movs	r3, #1
	bx	lr
	.size	mask, .-mask
