# Reads states from standard input. For each it runs one case, and writes the state back.
# $k0 is the harness's own. A case ends with `leave fell_through` or `leave jumped`.

	.set	noreorder
	.set	noat

	.macro	leave where
	j	\where
	nop
	.endm

	.macro	move_registers access, float_access
	.irp	n, 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,27,28,29,30,31
	\access	$\n, at_$\n($k0)
	.endr
	.irp	n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
	\float_access	$f\n, at_$f\n($k0)
	.endr
	.endm

	.macro	transfer_state call, file
	li	$4, \file
	move	$5, $k0
	li	$6, state_bytes
	li	$2, \call
	syscall
	.endm

	.globl	__start
__start:
	la	$k0, state
	transfer_state 4003, 0
	beqz	$2, finish
	lw	$4, at_$hi($k0)
	mthi	$4
	lw	$4, at_$lo($k0)
	mtlo	$4
	lw	$4, at_$fcsr($k0)
	ctc1	$4, $31
	.irp	n, 0,1,2,3,4,5,6,7
	lw	$5, at_$fcc\n($k0)
	ins	$4, $5, \n, 1
	.endr
	ctc1	$4, $25
	move_registers lw, lwc1
	lw	$k0, at_entry($k0)
	jr	$k0
	nop

jumped:
	la	$k0, state
	sw	$k0, at_jumped($k0)
fell_through:
	la	$k0, state
	move_registers sw, swc1
	mfhi	$4
	sw	$4, at_$hi($k0)
	mflo	$4
	sw	$4, at_$lo($k0)
	cfc1	$4, $31
	andi	$4, $4, 0x7f
	sw	$4, at_$fcsr($k0)
	cfc1	$4, $25
	.irp	n, 0,1,2,3,4,5,6,7
	ext	$5, $4, \n, 1
	sw	$5, at_$fcc\n($k0)
	.endr
	transfer_state 4004, 1
	leave	__start

finish:
	li	$2, 4001
	syscall
