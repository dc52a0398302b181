# test: O2
# Half of this is unknown, and more than half of the output. That is no sign of another architecture.
	.globl	add_vectors
add_vectors:
	vle32.v	v1, (a0)
	vle32.v	v2, (a1)
	vadd.vv	v1, v1, v2
	vse32.v	v1, (a0)
	ret

	.globl	three
three:
	li	a0, 1
	addi	a0, a0, 2
	ret
