# test: O2, no-volatile
# A vector access may reach any offset, so the store before it stays and the load after it is repeated.
	.text
	.globl	around
	.type	around, @function
around:
	sw	a2, 400(a0)
	vle32.v	v8, (a0)
	sw	a3, 400(a0)
	vsse32.v	v8, (a0), a1
	lw	a0, 400(a0)
	ret
	.size	around, .-around
