# test: O2
# A length or a stride that is known to be 0 stays in a register: `zero` would mean something else.
	.text
	.globl	empty
	.type	empty, @function
empty:
	li	a2, 0
	vsetvli	a3, a2, e8, m1, ta, ma
	vlse8.v	v8, (a1), a2
	vadd.vx	v8, v8, a2
	vsetvli	a4, zero, e8, m1, ta, ma
	mv	a0, a3
	ret
	.size	empty, .-empty
