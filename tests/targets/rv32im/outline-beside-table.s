# A function whose jump table follows its code takes part too.
# test: Os, passes outline
	.text
	.globl	f
	.type	f, %function
f:
	lui	a5,%hi(.Ltable)
	slli	a1,a1,2
	add	a5,a5,a1
	lw	a5,%lo(.Ltable)(a5)
	jr	a5
.L1:
	lw	a4,0(a0)
	lw	a5,4(a0)
	xor	a4,a4,a5
	slli	a5,a4,3
	add	a4,a4,a5
	sw	a4,8(a0)
	li	a0,1
	ret
.L2:
	lw	a4,0(a0)
	lw	a5,4(a0)
	xor	a4,a4,a5
	slli	a5,a4,3
	add	a4,a4,a5
	sw	a4,8(a0)
	li	a0,2
	ret
	.section	.rodata
.Ltable:
	.word	.L1, .L2
	.text
	.size	f, .-f
	.ident	"clang version 22"
