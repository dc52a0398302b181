# The caller keeps a5 across the call, as gcc does when it knows the callee.
# test: O2, passes inline remove-unused
	.text
	.type	twice, %function
twice:
	# tdopt-fact: function inline tail-calls
	slli	a0,a0,1
	ret
	.size	twice, .-twice
	.globl	f
	.type	f, %function
f:
	# tdopt-fact: function inline tail-calls
	addi	sp,sp,-16
	sw	ra,12(sp)
	addi	a5,a0,3
	call	twice
	add	a0,a0,a5
	lw	ra,12(sp)
	addi	sp,sp,16
	ret
	.size	f, .-f
	.ident	"clang version 22"
