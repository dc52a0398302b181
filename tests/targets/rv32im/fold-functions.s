# `second` folds into `first`. `pointed` keeps an address of its own, `apart` lies in another
# section, and `other` branches to another place.
# test: Os, passes fold-functions
	.text
	.type	first, %function
first:
	# tdopt-fact: function inline tail-calls
	beqz	a0,.L1
	lw	a0,0(a0)
.L1:
	ret
	.size	first, .-first
	.type	second, %function
second:
	# tdopt-fact: function inline tail-calls
	beqz	a0,.L2
	lw	a0,0(a0)
.L2:
	ret
	.size	second, .-second
	.type	pointed, %function
pointed:
	# tdopt-fact: function inline tail-calls
	beqz	a0,.L3
	lw	a0,0(a0)
.L3:
	ret
	.size	pointed, .-pointed
	.type	other, %function
other:
	# tdopt-fact: function inline tail-calls
	beqz	a0,.L5
.L5:
	lw	a0,0(a0)
	ret
	.size	other, .-other
	.section	.ramfunc,"ax"
	.type	apart, %function
apart:
	# tdopt-fact: function inline tail-calls
	beqz	a0,.L4
	lw	a0,0(a0)
.L4:
	ret
	.size	apart, .-apart
	.text
	.globl	f
	.type	f, %function
f:
	# tdopt-fact: function inline tail-calls
	addi	sp,sp,-16
	sw	ra,12(sp)
	call	first
	call	second
	call	pointed
	call	apart
	call	other
	lw	ra,12(sp)
	addi	sp,sp,16
	ret
	.size	f, .-f
	.data
	.word	pointed
	.ident	"clang version 22"
