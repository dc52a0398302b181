// test: Os, passes if-convert
// A branch on the flags becomes a conditional move.
	.globl	choice
choice:
	cmp	x2, x3
	b.lt	.Lfirst
	mov	x0, x4
.Lfirst:
	eor	x0, x0, x5
	ret

// The arm changes the flags, so it must not run on the other way.
	.globl	sets_flags
sets_flags:
	cmp	x2, x3
	b.lt	.Lkept
	subs	x0, x0, 1
.Lkept:
	cset	w1, eq
	ret
