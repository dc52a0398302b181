// Calls `unsigned kernel(void)`, prints the result in hexadecimal and exits, by system calls.
	.text
	.globl	_start
_start:	bl	kernel
	sub	sp, sp, #16
	mov	x1, #0
1:	lsr	w2, w0, #28
	lsl	w0, w0, #4
	cmp	w2, #10
	add	w3, w2, #'a' - 10
	add	w2, w2, #'0'
	csel	w2, w2, w3, lo
	strb	w2, [sp, x1]
	add	x1, x1, #1
	tbz	x1, #3, 1b
	mov	w2, #'\n'
	strb	w2, [sp, x1]
	mov	x0, #1
	mov	x1, sp
	mov	x2, #9
	mov	x8, #64
	svc	#0
	mov	x0, #0
	mov	x8, #93
	svc	#0
