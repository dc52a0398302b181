# Inline assembly counts towards a branch's reach, so no branch goes over this text without a jump.
# test: O2, no abi
	.globl	far
far:
	# tdopt-fact: function results=a0
	mv	a5, a0
	bnez	a5, .L1	# tdopt-fact: taken=0.9000
	j	.L2
.L1:
	# tdopt-fact: assembly
	.balign 8192
	# tdopt-fact: end
	addi	a0, a5, 1
	ret
.L2:
	li	a0, 7
	ret
