# Reads states from standard input. For each it runs one case, and writes the state back.
# x27 is the harness's own. A case ends with `leave fell_through` or `leave jumped`.

	.macro	leave where
	j	\where
	.endm

	.macro	load register, place
	.if	address_bits == 64
	ld	\register, \place(x27)
	.else
	lw	\register, \place(x27)
	.endif
	.endm

	.macro	store register, place
	.if	address_bits == 64
	sd	\register, \place(x27)
	.else
	sw	\register, \place(x27)
	.endif
	.endm

	.macro	move_registers integer, float
	.irp	n, 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,28,29,30,31
	\integer x\n, at_x\n
	.endr
	.irp	n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
	\float	f\n, at_f\n(x27)
	.endr
	.endm

# One element of 32 bits, in groups of half a register. Of the vectors only v0, v8, v16 and v24 vary.
	.macro	load_vectors
	.ifdef	at_v0
	vsetvli	a0, zero, e8, m8, tu, mu
	.irp	n, 0,8,16,24
	vmv.v.i	v\n, 0
	addi	a0, x27, at_v\n
	vl1r.v	v\n, (a0)
	.endr
	vsetivli zero, 1, e32, mf2, tu, mu
	.irp	csr, vxrm,vxsat
	load	a0, at_\csr
	csrw	\csr, a0
	.endr
	.endif
	.endm

	.macro	store_vectors
	.ifdef	at_v0
	.irp	n, 0,8,16,24
	addi	a0, x27, at_v\n
	vs1r.v	v\n, (a0)
	.endr
	.irp	csr, vxrm,vxsat
	csrr	a0, \csr
	store	a0, at_\csr
	.endr
	.endif
	.endm

	.macro	transfer_state call, file
	li	a0, \file
	mv	a1, x27
	li	a2, state_bytes
	li	a7, \call
	ecall
	.endm

	.globl	_start
_start:
	lla	x27, state
	# Ends any reservation.
	sc.w	zero, zero, (x27)
	transfer_state 63, 0
	beqz	a0, finish
	lw	a0, at_fcsr(x27)
	fscsr	a0
	load_vectors
	move_registers load, fld
	load	x27, at_entry
	jr	x27

jumped:
	lla	x27, state
	sw	x27, at_jumped(x27)
fell_through:
	lla	x27, state
	move_registers store, fsd
	store_vectors
	frcsr	a0
	sw	a0, at_fcsr(x27)
	transfer_state 64, 1
	j	_start

finish:
	li	a7, 93
	ecall
