# `pointed` has its address taken and `shared` is global, so both stay after inlining.
# Nothing ever called `orphan`, so it is not ours to remove.
# test: O2, passes inline remove-unused
	.option	nopic
	.text
	.type	pointed, %function
pointed:
	slli	a0,a0,1
	ret
	.size	pointed, .-pointed
	.globl	shared
	.type	shared, %function
shared:
	slli	a0,a0,2
	ret
	.size	shared, .-shared
	.type	orphan, %function
orphan:
	li	a0,3
	ret
	.size	orphan, .-orphan
	.globl	f
	.type	f, %function
f:
	addi	sp,sp,-16
	sw	ra,12(sp)
	call	pointed
	call	shared
	addi	a0,a0,1
	lw	ra,12(sp)
	addi	sp,sp,16
	ret
	.size	f, .-f
	.data
	.word	pointed
	.ident	"a compiler"
