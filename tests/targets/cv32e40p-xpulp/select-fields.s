# test: O2, passes select
# Shifts and masks become whichever instruction gives the same bits.
	.globl	unsigned_field
unsigned_field:
	slli	a0, a0, 7
	srli	a0, a0, 19
	ret

	.globl	signed_field
signed_field:
	srai	a0, a0, 4
	slli	a0, a0, 20
	srai	a0, a0, 20
	ret

	.globl	two_bytes
two_bytes:
	lbu	a1, 0(a0)
	lbu	a2, 1(a0)
	slli	a2, a2, 8
	or	a0, a2, a1
	li	a1, 0
	ret

# The halves overlap, so this is no insertion.
	.globl	overlap
overlap:
	lhu	a1, 0(a0)
	lbu	a2, 2(a0)
	slli	a2, a2, 8
	or	a0, a2, a1
	li	a1, 0
	ret
