# The assembler takes such a suffix only in some directives for words.
# test: O2
	.syntax unified
	.thumb
	.text
	.global	f
	.type	f, %function
f:
	@ tdopt-fact: function results=r0
	ldr	r3, .L2
	mov	r2, r0
	mov	r0, r2
	ldr	r0, [r0, r3]	@ tdopt-fact: plain
	bx	lr
	.align	2
.L2:
	.word	counter(TPOFF)
	.size	f, .-f
