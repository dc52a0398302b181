# A new frame would hold r8 as a value, which no note could name.
# test: O2
	.syntax unified
	.thumb
	.text
	.global	f
	.type	f, %function
f:
	@ tdopt-fact: function results=r0
	.fnstart
	.save	{r4, r5, lr}
	push	{r4, r5, lr}
	mov	lr, r8
	.save	{r8}
	push	{lr}
	mov	r8, r1
	movs	r5, r2
	movs	r4, r5
	bl	other	@ tdopt-fact: arguments=r0 in-registers
	add	r0, r8
	adds	r0, r0, r4
	pop	{r1}
	mov	r8, r1
	pop	{r4, r5, pc}
	.fnend
	.size	f, .-f
	.ident	"clang version 22"
