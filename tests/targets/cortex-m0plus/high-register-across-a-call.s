# r8 is saved and restored by way of low registers. It outlasts the call, so the copy into it stays.
# test: Os
	.syntax unified
	.thumb
	.text
	.global	rec
	.type	rec, %function
rec:
	@ tdopt-fact: function results=r0 tail-calls
	.fnstart
	push	{r4, r5, r6, r7, lr}	@ tdopt-fact: plain
	.save {r4, r5, r6, r7, lr}
	mov	lr, r8
	push	{lr}	@ tdopt-fact: plain
	.save {r8}
	movs	r3, r0
	.setfp r7, sp, #0
	add	r7, sp, #0
	cmp	r0, #1
	ble	.L2
	subs	r2, r0, #2
	mov	r8, r2
	movs	r2, #1
	mov	r5, r8
	movs	r6, #0
	subs	r3, r3, #3
	bics	r5, r2
	subs	r4, r0, #1
	subs	r5, r3, r5
.L3:
	movs	r0, r4
	bl	rec	@ tdopt-fact: arguments=r0 in-registers
	subs	r4, r4, #2
	adds	r6, r6, r0
	cmp	r4, r5
	bne	.L3
	movs	r3, #1
	mov	r2, r8
	ands	r2, r3
	adds	r0, r2, r6
.L2:
	mov	sp, r7
	pop	{r7}
	mov	r8, r7
	pop	{r4, r5, r6, r7, pc}
	.fnend
	.size	rec, .-rec
	.ident	"GCC: (GNU) 12.2.0"
