# test: json, control, dependence
# The product is still on its way when the loop comes round.
	.globl power
power:	mul a0, a0, a1	# the only slow result
	bltu a0, a2, power
	ret
