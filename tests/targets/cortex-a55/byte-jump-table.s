// An entry is a distance in one byte.
	.globl	f
f:	adrp	x2, .Ltable
	add	x2, x2, :lo12:.Ltable
	ldrb	w2, [x2, w0, uxtw]
	adr	x3, .Lbase
	add	x2, x3, w2, sxtb #2
	br	x2
.Lbase:
	.section .rodata
.Ltable:
	.byte	(.Lfirst - .Lbase) / 4
	.byte	(.Lsecond - .Lbase) / 4
	.text
.Lfirst:
	add	w1, w1, #1
	add	w1, w1, #2
.Lsecond:
	mov	w0, w1
	ret
