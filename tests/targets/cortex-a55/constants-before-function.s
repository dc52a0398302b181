// Constants under a label of their own do not run on into the function after them.
// Instructions that are written as numbers do, and so does data that something jumps to.
// test: O2
	.text
	.globl	after_table, after_encoding, after_entry, jumper
table:
	.word	3329, 5
after_table:
	adr	x1, table
	ldr	w2, [x1]
	mov	w3, w2
	add	w0, w0, w3
	ret
encoded:
	.inst	0xd503201f
after_encoding:
	mov	x3, x1
	add	x0, x0, x3
	ret
jumper:
	b	.Lwords
.Lwords:
	.word	0xd503201f
after_entry:
	mov	x3, x1
	add	x0, x0, x3
	ret
