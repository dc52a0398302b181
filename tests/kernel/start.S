/* Reset, the vector table and the context switch. */
#define CONTEXT 144
#define STATUS 128
#define SAVED 8, 9, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27
#define OTHERS 1, 6, 7, 10, 11, 12, 13, 14, 15, 16, 17, 28, 29, 30, 31

	.section .text.start, "ax"
	.globl _start
_start:
	la sp, kernel_stack
	la t0, vectors + 1
	csrw mtvec, t0
	call on_reset
	j resume

	.text
	.balign 64
	.option push
	.option norvc
vectors:
	j exception
	.rept 6
	j stray
	.endr
	j timer
	.rept 8
	j stray
	.endr
	.option pop

.macro entry name, handler
\name:
	addi sp, sp, -CONTEXT
	sw t0, 4 * 5(sp)
	la t0, \handler
	j trap
.endm
	entry exception, on_exception
	entry timer, on_timer
	entry stray, on_stray_interrupt

/* The context goes right below the task's stack pointer, and destroys what a function left there. */
trap:
	.irp n, SAVED, OTHERS
	sw x\n, 4 * \n(sp)
	.endr
	csrr t1, mepc
	sw t1, 0(sp)
	csrr t1, mstatus
	sw t1, STATUS(sp)
	mv a0, sp
	la sp, kernel_stack
	jalr t0
resume:
	mv sp, a0
	lw t0, 0(sp)
	/* This ends any reservation. */
	sc.w zero, t0, (sp)
	csrw mepc, t0
	lw t0, STATUS(sp)
	csrw mstatus, t0
	.irp n, 5, SAVED, OTHERS
	lw x\n, 4 * \n(sp)
	.endr
	addi sp, sp, CONTEXT
	mret

	.globl call_checked
call_checked:
	addi sp, sp, -112
	.irp n, 1, SAVED
	sw x\n, 4 * \n(sp)
	.endr
	.irp n, SAVED
	li x\n, 0x5a0 + \n
	.endr
	mv t0, a0
	mv a0, a1
	jalr t0
	li a0, 0
	.irp n, SAVED
	xori x\n, x\n, 0x5a0 + \n
	or a0, a0, x\n
	.endr
	seqz a0, a0
	.irp n, 1, SAVED
	lw x\n, 4 * \n(sp)
	.endr
	addi sp, sp, 112
	ret
