// test: O2, passes select
// Shifts, extensions and products go into the instructions that read them.
	.globl	element
element:
	sxtw	x9, w2
	lsl	x9, x9, 2
	add	x0, x0, x9
	ldr	w0, [x0]
	mul	w9, w3, w4
	add	w0, w0, w9
	lsr	w0, w0, 3
	and	w0, w0, 31
	ret
