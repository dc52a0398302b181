// The saves stay in pairs, and the frame record stays.
// test: O2, passes allocate
	.text
	.globl	f
	.type	f, @function
f:
	stp	x29, x30, [sp, -48]!
	mov	x29, sp
	stp	x19, x20, [sp, 16]
	stp	x21, x22, [sp, 32]
	mov	x19, x0
	mov	x20, x1
	add	x21, x0, x1
	eor	x22, x21, x2
	mov	x0, x22
	bl	g
	madd	x0, x19, x20, x0
	ldp	x19, x20, [sp, 16]
	ldp	x21, x22, [sp, 32]
	ldp	x29, x30, [sp], 48
	ret
	.size	f, .-f
