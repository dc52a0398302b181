# a4 still holds a frame address at each call. `blind` does not read it, so the slot of `f` is
# private. `seeing` does.
# test: O2, no-volatile, passes allocate
	.text
	.type	blind, %function
blind:
	slli	a0,a0,1
	ret
	.size	blind, .-blind
	.type	seeing, %function
seeing:
	lw	a0,0(a4)
	ret
	.size	seeing, .-seeing
	.globl	f
	.type	f, %function
f:
	addi	sp,sp,-16
	sw	ra,12(sp)
	addi	a4,sp,4
	sw	a0,0(a4)
	call	blind
	lw	a5,4(sp)
	add	a0,a0,a5
	lw	ra,12(sp)
	addi	sp,sp,16
	ret
	.size	f, .-f
	.globl	g
	.type	g, %function
g:
	addi	sp,sp,-16
	sw	ra,12(sp)
	addi	a4,sp,4
	sw	a0,0(a4)
	call	seeing
	lw	a5,4(sp)
	add	a0,a0,a5
	lw	ra,12(sp)
	addi	sp,sp,16
	ret
	.size	g, .-g
	.ident	"clang version 22"
