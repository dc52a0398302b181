// If `hook` is missing, the linker makes a transfer to it a no-op, so the return must follow.
// test: O2, passes tail-calls
	.text
	.weak	hook
	.globl	f
	.type	f, %function
f:
	// tdopt-fact: function inline tail-calls
	stp	x29,x30,[sp,-16]!
	mov	x29,sp
	bl	hook
	ldp	x29,x30,[sp],16
	ret
	.size	f, .-f
	.ident	"clang version 22"
