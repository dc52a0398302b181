# `pointed` has its address taken, so it stays after inlining. `shared` is global, so it is not inlined.
# Nothing ever called `orphan`, so it is not ours to remove.
# test: O2, passes inline remove-unused
	.option	nopic
	.text
	.type	pointed, %function
pointed:
	# tdopt-fact: function inline tail-calls
	slli	a0,a0,1
	ret
	.size	pointed, .-pointed
	.globl	shared
	.type	shared, %function
shared:
	# tdopt-fact: function inline tail-calls
	slli	a0,a0,2
	ret
	.size	shared, .-shared
	.type	orphan, %function
orphan:
	# tdopt-fact: function inline tail-calls
	li	a0,3
	ret
	.size	orphan, .-orphan
	.globl	f
	.type	f, %function
f:
	# tdopt-fact: function inline tail-calls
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
	.ident	"clang version 22"
