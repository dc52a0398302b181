# The same as scalar.s, by words where the arrays allow.
	.globl f
f:	andi t3, a2, -8
	add a2, a0, a2
	beqz t3, .Lrest
	or t2, a0, a1
	andi t2, t2, 3
	bnez t2, .Lrest
	sub t0, a0, a1
	li t1, 4
	bgeu t1, t0, .Lrest
	add t3, a0, t3
.Lwords:
	lw t0, 0(a1) # tdopt-fact: reshaped
	lw t1, 4(a1) # tdopt-fact: reshaped
	not t0, t0
	not t1, t1
	sw t0, 0(a0) # tdopt-fact: reshaped
	sw t1, 4(a0) # tdopt-fact: reshaped
	addi a0, a0, 8
	addi a1, a1, 8
	bne a0, t3, .Lwords
	beq a0, a2, .Ldone
.Lrest:	lbu t0, 0(a1)
	not t0, t0
	sb t0, 0(a0)
	addi a0, a0, 1
	addi a1, a1, 1
	bne a0, a2, .Lrest
.Ldone:	li a0, 0
	li a1, 0
	ret
