// Only a function that has saved x30 can call a routine, so the leaf keeps its copy.
// test: Os, passes outline
	.text
	.globl	f
	.type	f, %function
f:
	stp	x29,x30,[sp,-16]!
	mov	x29,sp
	ldr	x2,[x0]
	ldr	x3,[x0,8]
	eor	x2,x2,x3
	add	x2,x2,x2,lsl 3
	str	x2,[x0,16]
	bl	one
	ldp	x29,x30,[sp],16
	ret
	.size	f, .-f
	.globl	g
	.type	g, %function
g:
	stp	x29,x30,[sp,-16]!
	mov	x29,sp
	ldr	x2,[x0]
	ldr	x3,[x0,8]
	eor	x2,x2,x3
	add	x2,x2,x2,lsl 3
	str	x2,[x0,16]
	bl	other
	ldp	x29,x30,[sp],16
	ret
	.size	g, .-g
	.globl	leaf
	.type	leaf, %function
leaf:
	ldr	x2,[x0]
	ldr	x3,[x0,8]
	eor	x2,x2,x3
	add	x2,x2,x2,lsl 3
	str	x2,[x0,16]
	ret
	.size	leaf, .-leaf
	.ident	"clang version 22"
