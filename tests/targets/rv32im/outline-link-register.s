# A leaf needs ra, so the routine links through t0. `busy` holds values in t0 and t1, and `apart`
# lies in another section, so both keep their copies.
# test: Os, passes outline
	.text
	.globl	f
	.type	f, %function
f:
	lw	a4,0(a0)
	lw	a5,4(a0)
	xor	a4,a4,a5
	slli	a5,a4,3
	add	a4,a4,a5
	sw	a4,8(a0)
	li	a0,1
	ret
	.size	f, .-f
	.globl	g
	.type	g, %function
g:
	lw	a4,0(a0)
	lw	a5,4(a0)
	xor	a4,a4,a5
	slli	a5,a4,3
	add	a4,a4,a5
	sw	a4,8(a0)
	li	a0,2
	ret
	.size	g, .-g
	.globl	busy
	.type	busy, %function
busy:
	li	t0,1
	li	t1,2
	lw	a4,0(a0)
	lw	a5,4(a0)
	xor	a4,a4,a5
	slli	a5,a4,3
	add	a4,a4,a5
	sw	a4,8(a0)
	add	a0,t0,t1
	ret
	.size	busy, .-busy
	.section	.ramfunc,"ax"
	.globl	apart
	.type	apart, %function
apart:
	lw	a4,0(a0)
	lw	a5,4(a0)
	xor	a4,a4,a5
	slli	a5,a4,3
	add	a4,a4,a5
	sw	a4,8(a0)
	li	a0,3
	ret
	.size	apart, .-apart
	.ident	"clang version 22"
