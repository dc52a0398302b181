# gcc knows that the alias leaves r1 and r2 alone, though they look like its results.
# test: O2
	.syntax unified
	.thumb
	.text
	.global	same
	.type	same, %function
same:
	@ tdopt-fact: function results=r0
	bx	lr
	.size	same, .-same
	.global	other
	.thumb_set other,same
	.global	f
	.type	f, %function
f:
	@ tdopt-fact: function results=r0
	push	{r3, lr}
	and	r1, r2, #1
	mov	r3, r0
	mov	r0, r3
	bl	other	@ tdopt-fact: arguments=r0 in-registers
	add	r0, r0, r1
	add	r0, r0, r2
	pop	{r3, pc}
	.size	f, .-f
	.ident	"GCC: (GNU) 12.2.0"
