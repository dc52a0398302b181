# test: O2, passes select
# One access of an unrolled body steps each pointer, and the others count from the new value.
	.globl	copy_pairs
copy_pairs:
	lw	a3, 0(a1)
	lw	a4, 4(a1)
	addi	a0, a0, 8
	sw	a3, -8(a0)
	sw	a4, -4(a0)
	addi	a1, a1, 8
	bne	a1, a2, copy_pairs
	ret

# The pointer lags behind its access, so it moves up, and its limit with it.
	.globl	sum_bytes
sum_bytes:
	li	a2, 0
.Lbyte:
	lbu	a3, 1(a0)
	addi	a0, a0, 1
	slli	a2, a2, 1
	add	a2, a2, a3
	bne	a0, a1, .Lbyte
	add	a0, a0, a2
	ret

# A chain of steps by a register.
	.globl	sum_column
sum_column:
	li	a3, 0
.Lrow:
	lw	a4, 0(a0)
	add	a0, a0, a1
	lw	a5, 0(a0)
	add	a0, a0, a1
	add	a3, a3, a4
	add	a3, a3, a5
	addi	a2, a2, -1
	bnez	a2, .Lrow
	mv	a0, a3
	ret

# A pointer that is itself the stored value is left alone.
	.globl	link
link:
	sw	a0, 0(a0)
	addi	a0, a0, 4
	ret
