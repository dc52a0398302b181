# The probe's address counts from a stack pointer that is yet to be lowered, so the frame stays.
# test: O2
	.syntax unified
	.thumb
	.text
	.global	f
	.type	f, %function
f:
	@ tdopt-fact: function results=r0 probes
	push	{r4, r5, lr}
	mov	ip, #4096
	sub	ip, sp, ip
	str	r0, [ip, #4076]	@ tdopt-fact: volatile
	sub	sp, sp, #20
	mov	r5, r0
	str	r1, [sp]	@ tdopt-fact: spill
	add	r0, sp, #4
	bl	fill	@ tdopt-fact: arguments=r0 in-registers
	ldr	r4, [sp]	@ tdopt-fact: spill
	adds	r0, r4, r5
	add	sp, sp, #20
	pop	{r4, r5, pc}
	.size	f, .-f
	.ident	"GCC: (GNU) 12.2.0"
