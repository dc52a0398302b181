# test: O2
# Cryptography and half precision are no barriers. The carry-less product stays one instruction.
	.attribute arch, "rv64gc_zfh_zbb_zbc_zkn"
	.text
	.globl	round
	.type	round, @function
round:
	sha256sum0	a0, a0
	ld	a4, 0(a2)
	aes64esm	a1, a1, a4
	mv	a5, a1
	clmul	a0, a0, a5
	addi	a3, a3, 2
	flh	fa5, 0(a3)
	fadd.h	fa0, fa0, fa5
	ret
	.size	round, .-round
