# `a1` is no result here, so the product need not be left in it.
# test: O2, no abi
	.globl	f
f:
	# tdopt-fact: function results=a0
	mul	a1, a1, a2
	add	a0, a0, a1
	ret
