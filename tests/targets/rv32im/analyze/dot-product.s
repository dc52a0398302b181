# Two stalls in a loop, which a better order would hide.
	.globl dot
dot:	li a5, 0
.Lloop:
	lw a3, 0(a0)
	lw a4, 0(a1)
	mul a3, a3, a4
	add a5, a5, a3
	addi a0, a0, 4
	addi a1, a1, 4
	addi a2, a2, -1
	bnez a2, .Lloop
	mv a0, a5
	ret
