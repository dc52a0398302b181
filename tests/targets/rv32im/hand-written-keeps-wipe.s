# With the convention, a result that nothing reads may go, but not the clearing of a register.
# test: O2
	.globl	unread, wipes
unread:
	addi	t0, a0, 1
	ret
wipes:
	lw	t0, 0(a0)
	xor	a0, a1, t0
	xor	t0, t0, t0
	ret
