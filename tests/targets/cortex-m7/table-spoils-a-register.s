# `pick` writes r2 only to find its table, and r1 is its index. `f` must keep its values elsewhere.
# test: O2
	.syntax unified
	.thumb
	.text
	.type	pick, %function
pick:
	@ tdopt-fact: function results=r0
	b	.L1
.L3:
	adds	r0, r0, #1
	bx	lr
.L1:
	and	r1, r0, #1
	adr	r2, .L2
	ldr	pc, [r2, r1, lsl #2]
	.p2align 2
.L2:
	.word	.L3+1
	.word	.L4+1
	.p2align 1
.L4:
	bx	lr
	.size	pick, .-pick
	.global	f
	.type	f, %function
f:
	@ tdopt-fact: function results=r0
	push	{r4, r5, r6, lr}
	mov	r4, r1
	mov	r5, r2
	bl	pick	@ tdopt-fact: arguments=r0 in-registers
	mla	r0, r4, r5, r0
	pop	{r4, r5, r6, pc}
	.size	f, .-f
	.ident	"GCC: (GNU) 12.2.0"
