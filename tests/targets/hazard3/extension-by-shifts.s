# test: O2
# The assembler makes this file's `sext.b` from shifts, so it must still be told of Zbb for the `andn`.
	.attribute arch, "rv32im"
	.text
	.globl	masked
	.type	masked, @function
masked:
	sext.b	a0, a0
	not	a2, a2
	and	a0, a0, a2
	ret
	.size	masked, .-masked
