# `operand` keeps the size of its frame, since the text has an offset from the stack pointer.
# `never` keeps text that cannot run, since that adds to another section.
# `delay` keeps its loop, and `wipe` its frame and registers.
# test: O3, no abi
	.globl	operand, never, delay, wipe
operand:
	# tdopt-fact: function results=a0
	addi	sp, sp, -32
	sw	a1, 28(sp)	# tdopt-fact: spill
	sw	a0, 12(sp)	# tdopt-fact: local
	# tdopt-fact: assembly reads=sp writes=a5
	lw a5, 12(sp)
	# tdopt-fact: end
	lw	a1, 28(sp)	# tdopt-fact: spill
	add	a0, a5, a1
	addi	sp, sp, 32
	ret
never:
	# tdopt-fact: function results=a0
	li	a5, 1
	bnez	a5, .L1
	# tdopt-fact: assembly
1:	nop
	.pushsection sites, "a"
	.word 1b
	.popsection
	# tdopt-fact: end
.L1:
	ret
delay:
	# tdopt-fact: function results=
	li	a5, 0
.L2:
	# tdopt-fact: assembly
	# tdopt-fact: end
	addi	a5, a5, 1
	bne	a5, a0, .L2
	ret
wipe:
	# tdopt-fact: function results=a0
	addi	sp, sp, -16
	sw	a0, 12(sp)	# tdopt-fact: local
	addi	a5, sp, 12
	sw	zero, 12(sp)	# tdopt-fact: local
	# tdopt-fact: assembly reads=a5
	# tdopt-fact: end
	addi	sp, sp, 16
	ret
