# Described inline assembly keeps its text and its registers, and the code around it is treated whole.
# `section` needs no frame. Its repeated load goes within the critical section, and not after it.
# In `clobbers` the value must leave t1, and s1 must still be saved.
# test: O2, no abi
	.globl	section, clobbers
section:
	# tdopt-fact: function results=a0
	addi	sp, sp, -16
	sw	s1, 12(sp)
	# tdopt-fact: assembly writes=a4
	csrrci a4, mstatus, 8
	# tdopt-fact: end
	mv	s1, a4
	lw	a5, 0(a0)	# tdopt-fact: plain
	lw	a3, 0(a0)	# tdopt-fact: plain
	add	a5, a5, a3
	mv	a4, s1
	# tdopt-fact: assembly reads=a4
	csrw mstatus, a4
	# tdopt-fact: end
	lw	a0, 0(a0)	# tdopt-fact: plain
	add	a0, a0, a5
	lw	s1, 12(sp)
	addi	sp, sp, 16
	ret
clobbers:
	# tdopt-fact: function results=a0
	addi	sp, sp, -16
	sw	s1, 12(sp)
	addi	t1, a0, 1
	sw	t1, 8(sp)	# tdopt-fact: spill
	# tdopt-fact: assembly reads=a1 writes=t1,s1,a0
1:	my.op a0, a1, t1, s1
	bnez t1, 1b
	# tdopt-fact: end
	lw	t1, 8(sp)	# tdopt-fact: spill
	add	a0, a0, t1
	lw	s1, 12(sp)
	addi	sp, sp, 16
	ret
