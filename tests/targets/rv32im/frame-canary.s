# The canary keeps its slot in the new frame, and its registers are cleared.
# test: O2
	.globl	f
	.type	f, %function
f:
	# tdopt-fact: function results=a0 inline tail-calls
	addi	sp,sp,-48
	sw	ra,44(sp)
	sw	s0,40(sp)
	sw	s1,36(sp)
	lui	s0,%hi(__stack_chk_guard)
	lw	a5,%lo(__stack_chk_guard)(s0)
	sw	a5,28(sp)
	li	a5,0
	mv	s1,a0
	mv	a1,s1
	mv	a0,sp
	call	g # tdopt-fact: arguments=a0,a1
	lw	a4,28(sp)
	lw	a5,%lo(__stack_chk_guard)(s0)
	xor	a5,a4,a5
	li	a4,0
	bnez	a5,.L1
	lw	ra,44(sp)
	lw	s0,40(sp)
	lw	s1,36(sp)
	addi	sp,sp,48
	ret
.L1:
	call	__stack_chk_fail # tdopt-fact: arguments= noreturn
	.size	f, .-f
