# A slot is read as what it does, and filled anew.
# test: O2, no-volatile
	.text
	.set	noreorder
	.globl	sum
	.type	sum, %function
sum:
	move	$2, $0
$L1:
	lw	$3, 0($4)
	addiu	$4, $4, 4
	addu	$2, $2, $3
	bne	$4, $5, $L1
	nop
	jr	$31
	nop
	.size	sum, .-sum
	.globl	old_value
	.type	old_value, %function
old_value:
	beq	$4, $0, $L2
	addiu	$4, $4, -1
	sll	$4, $4, 1
$L2:
	move	$2, $4
	jr	$31
	nop
	.size	old_value, .-old_value
	.set	reorder
