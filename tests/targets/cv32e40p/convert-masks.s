# test: O2, passes if-convert
# With no conditional move, a comparison's result can still be added.
	.globl	count
count:
	bgeu	a1, a2, .Lskip
	addi	a0, a0, 1
.Lskip:
	slli	a0, a0, 1
	ret

# A general choice takes more instructions than the branch costs.
	.globl	choice
choice:
	bgeu	a1, a2, .Lfirst
	mv	a0, a3
.Lfirst:
	slli	a0, a0, 1
	ret

# A load must not run where it did not.
	.globl	guarded
guarded:
	beqz	a0, .Lnull
	lw	a0, 0(a0)
.Lnull:
	slli	a0, a0, 1
	ret
