// The callee sets the flags, and its caller becomes a leaf.
// test: O2, passes inline remove-unused
	.text
	.type	least, %function
least:
	// tdopt-fact: function inline tail-calls
	cmp	w0,w1
	csel	w0,w0,w1,lt
	ret
	.size	least, .-least
	.globl	f
	.type	f, %function
f:
	// tdopt-fact: function inline tail-calls
	stp	x29,x30,[sp,-16]!
	mov	x29,sp
	mov	w1,9
	bl	least
	add	w0,w0,1
	ldp	x29,x30,[sp],16
	ret
	.size	f, .-f
	.ident	"clang version 22"
