# test: json
	.globl	whole, blocks, untouched
whole:
	lw	t0, 0(a0)
	add	t0, t0, a1
	lw	t1, 4(a0)
	add	a0, t0, t1
	ret
blocks:
	li	a0, 1
	.word	0x0000000b
	ret
# tdopt: off
untouched:
	mv	a0, a0
	ret
# tdopt: on
