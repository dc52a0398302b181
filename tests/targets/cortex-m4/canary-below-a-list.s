# A longer list would take the frame down in one step, and load the canary into a register again.
# test: Os
	.syntax unified
	.thumb
	.text
	.global	f
	.type	f, %function
f:
	@ tdopt-fact: function results=r0
	push	{lr}
	ldr	r3, .L4
	sub	sp, sp, #12
	ldr	r3, [r3]	@ tdopt-fact: volatile
	str	r3, [sp, #4]	@ tdopt-fact: volatile
	mov	r3, #0
	ldr	r3, .L4
	ldr	r2, [r3]	@ tdopt-fact: volatile
	ldr	r3, [sp, #4]	@ tdopt-fact: volatile
	eors	r2, r3, r2
	mov	r3, #0
	beq	.L2
	bl	__stack_chk_fail	@ tdopt-fact: arguments= noreturn
.L2:
	adds	r0, r0, #1
	add	sp, sp, #12
	ldr	pc, [sp], #4
	.align	2
.L4:
	.word	__stack_chk_guard
	.size	f, .-f
