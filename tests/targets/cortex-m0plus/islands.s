# A table of addresses and a string stay among the code, after the instructions that name them.
# test: O2
	.syntax unified
	.thumb
	.text
	.global	f
	.type	f, %function
f:
	@ tdopt-fact: function results=r0
	push	{r4, lr}
	cmp	r0, #2
	bhi	.L5
	adr	r2, .L6
	ldrb	r1, [r2, r0]
	lsls	r0, r0, #2
	adr	r3, .L2
	ldr	r3, [r3, r0]
	mov	pc, r3
	.p2align 2
.L2:
	.long	.L3+1
	.long	.L4+1
	.long	.L5+1
.L3:
	movs	r0, #5
	adds	r0, r0, r1
	pop	{r4, pc}
.L4:
	movs	r4, r1
	lsls	r0, r4, #1
	pop	{r4, pc}
.L5:
	movs	r0, #0
	pop	{r4, pc}
	.p2align 2
.L6:
	.ascii	"\001ab"
	.size	f, .-f
	.ident	"GCC: (GNU) 12.2.0"
