# What is not expanded is not understood. Only `plain` may change.
	.macro	add3 to
	addi	\to, \to, 3
	.endm
	.globl	with_macro, with_rept, with_if, plain
with_macro:
	mv	a0, a0
	add3	a0
	ret
with_rept:
	li	a0, 1
	.rept	2
	addi	a0, a0, 1
	.endr
	ret
with_if:
	li	a0, 1
	.if	0
	addi	a0, a0, 1
	.endif
	ret
plain:
	mv	a0, a0
	ret
