# Nothing restores r7. Its store may come from a copy, which no note may then name. The double is a literal.
# test: O2
	.syntax unified
	.thumb
	.text
	.global	f
	.type	f, %function
f:
	@ tdopt-fact: function results=s0,s1
	.fnstart
	cmp	r0, #255
	bhs	.L1	@ tdopt-fact: taken=0.0000
	ldr	r3, [r1]	@ tdopt-fact: plain
	mov	r12, r3
	cbz	r2, .L3
	ldr	r12, [r1]	@ tdopt-fact: plain
	str	r12, [r2]	@ tdopt-fact: plain
.L3:
	ldr	r3, [r1]	@ tdopt-fact: plain
	add	r3, r12
	str	r3, [r1]	@ tdopt-fact: plain
	vldr	d0, .L2
	bx	lr
.L1:
	.save	{r7, lr}
	push	{r7, lr}
	ldr	r0, [r1, #8]	@ tdopt-fact: plain
	bl	fail	@ tdopt-fact: arguments=r0 noreturn
	.p2align 3
.L2:
	.long	0
	.long	1082097664
	.fnend
	.size	f, .-f
	.ident	"clang version 22"
