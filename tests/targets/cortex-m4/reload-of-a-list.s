# The comment is about the whole list, and must not make its first load alone a spill.
# test: O2
	.syntax unified
	.thumb
	.text
	.global	f
	.type	f, %function
f:
	@ tdopt-fact: function results=r0
	push	{r4, lr}
	sub	sp, #16
	add	r4, sp, #4
	stm	r4, {r0, r1, r2}	@ 12-byte Folded Spill
	bl	g	@ tdopt-fact: arguments=r0
	add	r4, sp, #4
	ldm	r4, {r1, r2, r4}	@ 12-byte Folded Reload
	mla	r0, r1, r2, r0
	add	r0, r4
	add	sp, #16
	pop	{r4, pc}
	.size	f, .-f
	.ident	"GCC: (GNU) 12.2.0"
