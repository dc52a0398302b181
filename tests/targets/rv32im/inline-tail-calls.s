# The tail call of `wrapper` becomes a call in `f`, and stays a tail call in `g`.
# test: O2, passes inline remove-unused
	.text
	.type	wrapper, %function
wrapper:
	# tdopt-fact: function inline tail-calls
	li	a1,7
	tail	elsewhere
	.size	wrapper, .-wrapper
	.globl	f
	.type	f, %function
f:
	# tdopt-fact: function inline tail-calls
	addi	sp,sp,-16
	sw	ra,12(sp)
	call	wrapper
	addi	a0,a0,1
	lw	ra,12(sp)
	addi	sp,sp,16
	ret
	.size	f, .-f
	.globl	g
	.type	g, %function
g:
	# tdopt-fact: function inline tail-calls
	addi	a0,a0,2
	tail	wrapper
	.size	g, .-g
	.ident	"clang version 22"
