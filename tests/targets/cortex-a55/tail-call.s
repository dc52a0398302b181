// A call becomes a jump, and a recursive one a loop.
// test: O2, passes tail-calls
	.text
	.globl	f
	.type	f, %function
f:
	// tdopt-fact: function inline tail-calls
	stp	x29,x30,[sp,-16]!
	mov	x29,sp
	add	x0,x0,1
	bl	gcd
	ldp	x29,x30,[sp],16
	ret
	.size	f, .-f
	.type	gcd, %function
gcd:
	// tdopt-fact: function inline tail-calls
	stp	x29,x30,[sp,-16]!
	mov	x29,sp
	cbz	x1,.L1
	udiv	x2,x0,x1
	msub	x2,x2,x1,x0
	mov	x0,x1
	mov	x1,x2
	bl	gcd
.L1:
	ldp	x29,x30,[sp],16
	ret
	.size	gcd, .-gcd
	.ident	"clang version 22"
