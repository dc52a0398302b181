# What only a debugger reads does not part a run of conditional instructions.
# test: Os
	.file 1 "a.c"
	.syntax unified
	.thumb
	.text
	.global	f
	.type	f, %function
f:
	@ tdopt-fact: function results=r0
	mov	r3, r1
	mov	r1, r3
	cmn	r0, #193
	ittet	ge
	andge	r3, r1, #63
	.loc 1 2 0
	addge	r3, r3, r2
	.loc 1 3 0
	movlt	r3, #0
.LVL1:
	.loc 1 4 0
	ldrbge	r3, [r3, #516]	@ tdopt-fact: plain
	subs	r0, r0, r3
	bx	lr
	.size	f, .-f
