# test: O2, passes if-convert select
# Plain code gains the instructions of each extension that the core or the file has.
	.attribute	arch, "rv32im_zba_zbb_zicond"
	.globl	element
element:
	slli	a1, a1, 2
	add	a0, a0, a1
	lw	a0, 0(a0)
	not	a2, a2
	and	a0, a2, a0
	slli	a3, a0, 5
	srli	a0, a0, 27
	or	a0, a0, a3
	li	a1, 0
	ret

	.globl	swap_bytes
swap_bytes:
	li	a3, 0xff00
	slli	a2, a0, 24
	srli	a4, a0, 24
	or	a2, a2, a4
	and	a4, a0, a3
	slli	a4, a4, 8
	or	a2, a2, a4
	srli	a0, a0, 8
	and	a0, a0, a3
	or	a0, a0, a2
	ret

	.globl	larger
larger:
	bgeu	a0, a1, .Lfirst
	mv	a0, a1
.Lfirst:
	addi	a0, a0, 1
	ret

	.globl	add_if
add_if:
	beqz	a2, .Lskip
	add	a0, a0, a1
.Lskip:
	slli	a0, a0, 1
	ret
