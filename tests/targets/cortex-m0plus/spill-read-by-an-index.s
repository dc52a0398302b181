# The spill at 4(sp) is read through r3 and r2, so its store stays.
# test: Os
	.syntax unified
	.thumb
	.text
	.global	f
	.type	f, %function
f:
	@ tdopt-fact: function results=r0
	push	{r4, lr}
	sub	sp, sp, #8
	asrs	r0, r0, #5
	str	r0, [sp, #4]	@ tdopt-fact: spill
	movs	r4, r1
	mov	r3, sp
	movs	r2, #4
	cmp	r1, #0
	beq	.L1
	adds	r4, r4, #1
.L1:
	ldrsb	r0, [r3, r2]	@ tdopt-fact: plain
	ldr	r1, [sp, #4]	@ tdopt-fact: spill
	adds	r0, r0, r1
	adds	r0, r0, r4
	add	sp, sp, #8
	pop	{r4, pc}
	.size	f, .-f
	.ident	"GCC: (GNU) 12.2.0"
