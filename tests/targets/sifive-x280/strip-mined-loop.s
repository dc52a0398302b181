# test: O2
# The scalar work is simplified around the vector instructions, which keep their order.
	.text
	.globl	add_arrays
	.type	add_arrays, @function
add_arrays:
	vsetvli	t0, a3, e32, m4, ta, ma
	vle32.v	v8, (a1)
	li	t1, 4
	mul	t2, t0, t1
	mv	t3, a2
	vle32.v	v12, 0(t3)
	vmslt.vi	v0, v12, 3
	vadd.vv	v8, v8, v12, v0.t
	vse32.v	v8, (a0)
	add	a0, a0, t2
	add	a1, a1, t2
	add	a2, a2, t2
	sub	a3, a3, t0
	bnez	a3, add_arrays
	ret
	.size	add_arrays, .-add_arrays
