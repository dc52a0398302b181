# test: O2, passes if-convert select, json
# Two branches become a minimum and a maximum, and those one instruction.
	.globl	saturate
saturate:
	li	a1, 128
	blt	a0, a1, .Lbelow
	li	a0, 127
.Lbelow:
	li	a1, -128
	bge	a0, a1, .Labove
	li	a0, -128
.Labove:
	sb	a0, 0(a2)
	li	a1, 0
	ret

	.globl	magnitude
magnitude:
	bgez	a0, .Lpositive
	neg	a0, a0
.Lpositive:
	addi	a0, a0, 1
	ret

# The limit is two away from the value that replaces it, so this is no minimum.
	.globl	no_bound
no_bound:
	li	a1, 129
	blt	a0, a1, .Lkept
	li	a0, 127
.Lkept:
	addi	a0, a0, 1
	li	a1, 0
	ret
