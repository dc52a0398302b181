@ A table whose index is in the link register is no return. Its literals follow the code.
@ test: O2, no-volatile
	.syntax unified
	.thumb
	.text
	.file	"a.c"
	.globl	choose
	.type	choose, %function
choose:
	push	{r4, lr}
	mov	r4, r1
	sub	lr, r0, #11
	cmp	lr, #2
	bhi	.L5
	tbb	[pc, lr]
.L1:
	.byte	(.L2-.L1)/2
	.byte	(.L3-.L1)/2
	.byte	(.L4-.L1)/2
	.p2align	1
.L2:
	ldr	r0, .L6
	pop	{r4, pc}
.L3:
	adds	r0, r4, #1
	pop	{r4, pc}
.L4:
	ldr	r0, .L6+4
	ldr	r0, [r0]
	pop	{r4, pc}
.L5:
	movs	r0, #0
	pop	{r4, pc}
	.align	2
.L6:
	.word	305419896
	.word	limit
	.size	choose, .-choose
	.ident	"GCC: (GNU) 12.2.0"
