# A longer pop in g would load r2, which f may come to keep across the call.
# test: Os
	.syntax unified
	.thumb
	.text
	.type	leaf, %function
leaf:
	@ tdopt-fact: function results=r0
	adds	r0, #1
	bx	lr
	.size	leaf, .-leaf
	.type	g, %function
g:
	@ tdopt-fact: function results=r0
	push	{r4, lr}
	sub	sp, #8
	mov	r4, r0
	str	r4, [sp, #4]	@ tdopt-fact: volatile
	bl	leaf	@ tdopt-fact: arguments=r0
	ldr	r1, [sp, #4]	@ tdopt-fact: volatile
	add	r0, r1
	add	sp, #8
	pop	{r4, pc}
	.size	g, .-g
	.global	f
	.type	f, %function
f:
	@ tdopt-fact: function results=r0
	push	{r4, lr}
	mov	r4, r2
	bl	g	@ tdopt-fact: arguments=r0
	add	r0, r4
	pop	{r4, pc}
	.size	f, .-f
	.ident	"clang version 22"
