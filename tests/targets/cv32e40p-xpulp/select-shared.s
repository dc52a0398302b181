# test: O2, passes select
# An address goes only if both of its readers take it in.
	.globl	both_readers
both_readers:
	add	a0, a0, a1
	lw	a2, 0(a0)
	addi	a2, a2, 1
	sw	a2, 0(a0)
	li	a0, 0
	ret

# Here it is also the result, so nothing is gained.
	.globl	still_needed
still_needed:
	add	a0, a0, a1
	lw	a2, 0(a0)
	addi	a2, a2, 1
	sw	a2, 4(a0)
	ret

# Three rotations pay for the register that holds their amount.
	.globl	rotations
rotations:
	slli	a3, a0, 25
	srli	a0, a0, 7
	or	a0, a0, a3
	add	a0, a0, a1
	slli	a3, a0, 25
	srli	a0, a0, 7
	or	a0, a0, a3
	xor	a0, a0, a2
	slli	a3, a0, 25
	srli	a0, a0, 7
	or	a0, a0, a3
	ret
