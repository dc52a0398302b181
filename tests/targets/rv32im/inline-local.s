# The callee has two returns. Its only caller becomes a leaf, and it goes.
# test: O2, passes inline remove-unused
	.text
	.type	clamp, %function
clamp:
	# tdopt-fact: function inline tail-calls
	bltz	a0,.L1
	slli	a0,a0,1
	ret
.L1:
	li	a0,0
	ret
	.size	clamp, .-clamp
	.globl	f
	.type	f, %function
f:
	# tdopt-fact: function inline tail-calls
	addi	sp,sp,-16
	sw	ra,12(sp)
	call	clamp
	addi	a0,a0,1
	lw	ra,12(sp)
	addi	sp,sp,16
	ret
	.size	f, .-f
	.ident	"clang version 22"
