# The second load of each function repeats the first. It goes only where the compiler calls it plain,
# and its type cannot be that of the store between.
# test: O2, no abi, passes memory
	.globl	other_type, same_type, volatile
other_type:
	# tdopt-fact: function results=a0
	lw	a2, 0(a0)	# tdopt-fact: plain type=1
	sh	a2, 0(a1)	# tdopt-fact: plain type=2
	lw	a0, 0(a0)	# tdopt-fact: plain type=1
	ret
same_type:
	# tdopt-fact: function results=a0
	lw	a2, 0(a0)	# tdopt-fact: plain type=1
	sw	a3, 0(a1)	# tdopt-fact: plain type=1
	lw	a0, 0(a0)	# tdopt-fact: plain type=1
	add	a0, a0, a2
	ret
volatile:
	# tdopt-fact: function results=a0
	lw	a2, 0(a0)	# tdopt-fact: volatile
	lw	a0, 0(a0)	# tdopt-fact: volatile
	add	a0, a0, a2
	ret
