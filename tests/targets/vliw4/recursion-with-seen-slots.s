# test: O3
# The stores that nothing loads must stay, and the checker cannot find those of the inner calls in a
# loop. So the recursion becomes a jump, with no warning of a failed check.
	.text
	.type	descend, @function
descend:
	# tdopt-fact: function inline tail-calls
	addi	sp, sp, -32
	sw	ra, 28(sp)
	li	a4, 16
	sw	a4, 12(sp)
	sw	a1, 16(sp)
	beqz	a1, .L1
	addi	a1, a1, -1
	call	descend
	j	.L2
.L1:
	li	a0, 29
.L2:
	lw	ra, 28(sp)
	addi	sp, sp, 32
	ret
	.size	descend, .-descend
	.globl	start
	.type	start, @function
start:
	tail	descend
	.size	start, .-start
	.ident	"GCC: (GNU) 12.2.0"
