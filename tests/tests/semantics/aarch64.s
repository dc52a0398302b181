// Reads states from standard input. For each it runs one case, and writes the state back.
// x28 is the harness's own. A case ends with `leave fell_through` or `leave jumped`.

	.macro	leave where
	b	\where
	.endm

	.macro	move_registers access
	.irp	n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,29,30
	\access	x\n, [x28, at_x\n]
	.endr
	.irp	n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
	\access	q\n, [x28, at_v\n]
	.endr
	.endm

	.macro	transfer_state call, file
	mov	x0, \file
	mov	x1, x28
	mov	x2, state_bytes
	mov	x8, \call
	svc	0
	.endm

	.globl	_start
_start:
	adr	x28, state
	transfer_state 63, 0
	cbz	x0, finish
	ldr	x0, [x28, at_sp]
	mov	sp, x0
	ldr	x0, [x28, at_tpidr_el0]
	msr	tpidr_el0, x0
	ldr	x0, [x28, at_nzcv]
	lsl	x0, x0, 28
	msr	nzcv, x0
	ldr	w0, [x28, at_fpcr]
	msr	fpcr, x0
	ldr	w0, [x28, at_fpcr + 4]
	msr	fpsr, x0
	clrex
	move_registers ldr
	ldr	x28, [x28, at_entry]
	br	x28

jumped:
	adr	x28, state
	str	x28, [x28, at_jumped]
fell_through:
	adr	x28, state
	move_registers str
	mov	x0, sp
	str	x0, [x28, at_sp]
	mrs	x0, tpidr_el0
	str	x0, [x28, at_tpidr_el0]
	mrs	x0, nzcv
	lsr	x0, x0, 28
	str	x0, [x28, at_nzcv]
	mrs	x0, fpcr
	str	w0, [x28, at_fpcr]
	mrs	x0, fpsr
	str	w0, [x28, at_fpcr + 4]
	transfer_state 64, 1
	b	_start

finish:
	mov	x8, 93
	svc	0
