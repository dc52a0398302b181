# Copies a2 bytes from a1 to a0, and inverts them.
	.globl f
f:	add a2, a0, a2
.Lrest:	lbu t0, 0(a1)
	not t0, t0
	sb t0, 0(a0)
	addi a0, a0, 1
	addi a1, a1, 1
	bne a0, a2, .Lrest
	li a0, 0
	li a1, 0
	ret
