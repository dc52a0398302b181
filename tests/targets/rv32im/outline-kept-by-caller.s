# The caller keeps t0 across both calls, so the routine links through t1.
# test: Os, passes outline
	.text
	.type	f, %function
f:
	lw	a4,0(a0)
	lw	a5,4(a0)
	xor	a4,a4,a5
	slli	a5,a4,3
	add	a4,a4,a5
	sw	a4,8(a0)
	li	a1,1
	ret
	.size	f, .-f
	.type	g, %function
g:
	lw	a4,0(a0)
	lw	a5,4(a0)
	xor	a4,a4,a5
	slli	a5,a4,3
	add	a4,a4,a5
	sw	a4,8(a0)
	li	a1,2
	ret
	.size	g, .-g
	.globl	caller
	.type	caller, %function
caller:
	addi	sp,sp,-16
	sw	ra,12(sp)
	li	t0,5
	call	f
	call	g
	add	a0,a1,t0
	lw	ra,12(sp)
	addi	sp,sp,16
	ret
	.size	caller, .-caller
	.ident	"clang version 22"
