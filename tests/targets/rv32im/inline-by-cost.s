# The same callee earns its room in a loop, and not outside one.
# test: O2, passes inline remove-unused
	.option	nopic
	.text
	.type	mix, %function
mix:
	# tdopt-fact: function inline tail-calls
	xor	a0,a0,a1
	slli	a1,a0,1
	xor	a0,a0,a1
	slli	a1,a0,2
	xor	a0,a0,a1
	slli	a1,a0,3
	xor	a0,a0,a1
	slli	a1,a0,4
	xor	a0,a0,a1
	slli	a1,a0,5
	add	a0,a0,a1
	ret
	.size	mix, .-mix
	.globl	once
	.type	once, %function
once:
	# tdopt-fact: function inline tail-calls
	addi	sp,sp,-16
	sw	ra,12(sp)
	call	mix
	addi	a0,a0,1
	lw	ra,12(sp)
	addi	sp,sp,16
	ret
	.size	once, .-once
	.globl	often
	.type	often, %function
often:
	# tdopt-fact: function inline tail-calls
	addi	sp,sp,-16
	sw	ra,12(sp)
	sw	s0,8(sp)
	mv	s0,a2
.L1:
	mv	a1,s0
	call	mix
	addi	s0,s0,-1
	bnez	s0,.L1
	lw	s0,8(sp)
	lw	ra,12(sp)
	addi	sp,sp,16
	ret
	.size	often, .-often
	.data
	.word	mix
	.ident	"clang version 22"
