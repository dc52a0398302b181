@ Code in the older syntax, and code that reads the program counter, stay as they are.
@ test: O2
	.syntax unified
	.thumb
	.text
	.globl	relative
	.type	relative, %function
relative:
	ldr	r3, .L2
	mov	r1, r0
.L1:
	add	r3, pc
	ldr	r0, [r3, r1]
	bx	lr
	.align	2
.L2:
	.word	table-(.L1+4)
	.size	relative, .-relative
	.syntax divided
	.globl	older
	.type	older, %function
older:
	mov	r1, r0
	add	r0, r1, #1
	bx	lr
	.size	older, .-older
