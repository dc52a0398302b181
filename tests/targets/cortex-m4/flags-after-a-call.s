# What follows the call seems to pass the callee's flags on to the assembly. The callee need not keep them.
# test: Os
	.syntax unified
	.thumb
	.file	"a.c"
	.text
	.type	clear,%function
clear:
	cmp	r1, #0
	beq	.LBB0_2
	str	r1, [r0]
.LBB0_2:
	bx	lr
	.size	clear, .-clear
	.globl	caller
	.type	caller,%function
caller:
	push	{r7, lr}
	bl	clear
	movs	r0, #0
	@APP
	mrs	r1, primask
	@NO_APP
	pop	{r7, pc}
	.size	caller, .-caller
	.ident	"clang version 22.1.0"
