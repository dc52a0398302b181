# The callee sees the frame through a pointer, or takes an argument on the stack, or its result
# is not the one returned.
# test: O2, passes tail-calls
	.text
	.globl	pointer
	.type	pointer, %function
pointer:
	# tdopt-fact: function inline tail-calls
	addi	sp,sp,-16
	sw	ra,12(sp)
	mv	a0,sp
	call	g
	lw	ra,12(sp)
	addi	sp,sp,16
	ret
	.size	pointer, .-pointer
	.globl	argument
	.type	argument, %function
argument:
	# tdopt-fact: function inline tail-calls
	addi	sp,sp,-16
	sw	ra,12(sp)
	sw	a0,0(sp)
	call	g
	lw	ra,12(sp)
	addi	sp,sp,16
	ret
	.size	argument, .-argument
	.globl	result
	.type	result, %function
result:
	# tdopt-fact: function inline tail-calls
	addi	sp,sp,-16
	sw	ra,12(sp)
	call	g
	li	a0,0
	lw	ra,12(sp)
	addi	sp,sp,16
	ret
	.size	result, .-result
	.ident	"clang version 22"
