# The zero is no argument, as the function loads that slot. So the key stays out of the registers that callees save.
# test: O3
	.file	"wipe.c"
	.syntax unified
	.thumb
	.text
	.global	f
	.type	f, %function
f:
	push	{r4, r5, lr}
	sub	sp, sp, #12
	mov	r4, r0
	bl	secret
	str	r0, [sp, #4]
	mov	r0, r4
	bl	other
	eor	r5, r4, r0
	ldr	r0, [sp, #4]
	add	r0, r0, r4
	bl	other
	movs	r3, #0
	str	r3, [sp, #4]
	bl	other
	add	r0, r0, r5
	add	sp, sp, #12
	pop	{r4, r5, pc}
	.size	f, .-f
	.ident	"GCC: (GNU) 12.2.0"
