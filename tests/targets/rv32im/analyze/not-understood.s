	.globl unknown, switched_off
unknown:
	lw a0, 0(a0)
	frobnicate a0
	addi a0, a0, 1
	ret
	.size unknown, .-unknown
switched_off:
	# tdopt: off
	li a0, 0x12345
	ret
	# tdopt: on
	.size switched_off, .-switched_off
