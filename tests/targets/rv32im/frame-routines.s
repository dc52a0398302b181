# `f` shows that the library has the routines, so `plain` gets them. `leaf` keeps its return address
# off the stack.
# test: Os, passes allocate peephole
	.attribute arch, "rv32imc"
	.attribute stack_align, 16
	.globl	f
	.type	f, %function
f:
	# tdopt-fact: function results=a0 inline tail-calls
	.cfi_startproc
	call	t0,__riscv_save_1
	.cfi_def_cfa_offset	16
	.cfi_offset	1,-4
	.cfi_offset	8,-8
	mv	s0,a0
	mv	a1,s0
	call	g
	tail	__riscv_restore_1
	.cfi_endproc
	.size	f, .-f
	.globl	plain
	.type	plain, %function
plain:
	# tdopt-fact: function results=a0 inline tail-calls
	addi	sp,sp,-16
	sw	ra,12(sp)
	sw	s0,8(sp)
	sw	s1,4(sp)
	mv	s0,a0
	mv	s1,a1
	call	g
	mv	a0,s0
	mv	a1,s1
	call	h
	lw	ra,12(sp)
	lw	s0,8(sp)
	lw	s1,4(sp)
	addi	sp,sp,16
	ret
	.size	plain, .-plain
	.globl	leaf
	.type	leaf, %function
leaf:
	# tdopt-fact: function results=a0 inline tail-calls
	addi	sp,sp,-16
	sw	a0,0(sp)
	lw	a0,0(sp)
	addi	sp,sp,16
	ret
	.size	leaf, .-leaf
