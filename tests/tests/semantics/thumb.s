@ Reads states from standard input. For each it runs one case, and writes the state back.
@ r11 is the harness's own. A case ends with `leave fell_through` or `leave jumped`.
@ The state of ARMv6-M has no floating point, and no `ge`.

	.syntax	unified
	.thumb

	.macro	leave where
	b.w	\where
	.endm

	.macro	find_state
	movw	r11, #:lower16:state
	movt	r11, #:upper16:state
	.endm

	.macro	move_registers access
	.irp	name, r0,r1,r2,r3,r4,r5,r6,r7,r8,r9,r10,r12,lr
	\access	\name, [r11, #at_\name]
	.endr
	.endm

	.macro	move_floats access
	.irp	n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
	addw	r0, r11, #at_s\n
	\access	s\n, [r0]
	.endr
	.endm

	.macro	transfer_state call, file
	movs	r0, #\file
	mov	r1, r11
	movw	r2, #state_bytes
	movs	r7, #\call
	svc	#0
	.endm

	.globl	_start
	.thumb_func
_start:
	find_state
	transfer_state 3, 0
	cmp	r0, #0
	beq	finish
	ldr	r0, [r11, #at_sp]
	mov	sp, r0
	ldr	r1, [r11, #at_nzcv]
	lsls	r1, r1, #28
	.ifdef	at_fpscr
	move_floats vldr
	ldr	r0, [r11, #at_fpscr]
	ldr	r2, [r11, #at_fpscr_nzcv]
	orr	r0, r0, r2, lsl #28
	vmsr	fpscr, r0
	ldr	r0, [r11, #at_ge]
	orr	r1, r1, r0, lsl #16
	.endif
	clrex
	msr	APSR_nzcvqg, r1
	move_registers ldr
	ldr	r11, [r11, #at_entry]
	orr	r11, r11, #1
	bx	r11

jumped:
	find_state
	str	r11, [r11, #at_jumped]
fell_through:
	find_state
	move_registers str
	mrs	r1, APSR
	mov	r0, sp
	str	r0, [r11, #at_sp]
	lsrs	r0, r1, #28
	str	r0, [r11, #at_nzcv]
	.ifdef	at_fpscr
	ubfx	r0, r1, #16, #4
	str	r0, [r11, #at_ge]
	vmrs	r1, fpscr
	lsrs	r0, r1, #28
	str	r0, [r11, #at_fpscr_nzcv]
	bic	r0, r1, #0xf0000000
	str	r0, [r11, #at_fpscr]
	move_floats vstr
	.endif
	transfer_state 4, 1
	b	_start

finish:
	movs	r7, #1
	svc	#0
