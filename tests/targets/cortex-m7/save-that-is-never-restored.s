# No note may name another register for the store of r7. The double is a literal.
# test: O2
	.syntax unified
	.thumb
	.text
	.global	f
	.type	f, %function
f:
	@ tdopt-fact: function results=s0,s1
	.fnstart
	mov	r2, r0
	cmp	r2, #255
	bhs	.L1
	sub	sp, #8
	str	r1, [sp]	@ tdopt-fact: spill
	ldr	r1, [sp]	@ tdopt-fact: spill
	add	sp, #8
	str	r1, [r3]	@ tdopt-fact: plain
	vldr	d0, .L2
	bx	lr
.L1:
	.save	{r7, lr}
	push	{r7, lr}
	bl	fail	@ tdopt-fact: arguments=r0 noreturn
	.p2align 3
.L2:
	.long	0
	.long	1082097664
	.fnend
	.size	f, .-f
	.ident	"GCC: (GNU) 12.2.0"
