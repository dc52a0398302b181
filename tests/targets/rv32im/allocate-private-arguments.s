# A compiler may pass a local function's arguments in t3 to t6, and they must arrive.
# test: O2, passes allocate simplify
	.text
	.globl	f
	.type	f, @function
f:
	addi	sp,sp,-16
	sw	ra,12(sp)
	addi	t3,a0,1
	addi	t4,a0,2
	call	inner
	addi	a0,a0,1
	lw	ra,12(sp)
	addi	sp,sp,16
	ret
	.size	f, .-f
	.type	inner, @function
inner:
	mv	a5,t3
	mul	a5,a5,t4
	mv	a0,a5
	ret
	.size	inner, .-inner
	.ident	"clang version 22.1.0"
