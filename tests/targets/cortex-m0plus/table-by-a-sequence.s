# clang's sequence spoils its index. The first case reads a copy of that, so one register must still be spoilt.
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
	mov	r1, r0
	.p2align 2
	add	r0, pc
	ldrb	r0, [r0, #4]
	lsls	r0, r0, #1
.L1:
	add	pc, r0
	.p2align 2
.L2:
	.byte	(.L3-(.L1+4))/2
	.byte	(.L4-(.L1+4))/2
	.byte	(.L5-(.L1+4))/2
	.p2align 1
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
	.size	f, .-f
	.ident	"GCC: (GNU) 12.2.0"
