# a[i + 1] and a[i + 2] become offsets from a[i].
# test: O2, passes simplify
	.text
	.globl	f
	.type	f, @function
f:
	addi	a2,a1,1
	slli	a2,a2,2
	add	a2,a0,a2
	lw	a4,0(a2)
	addi	a3,a1,2
	slli	a3,a3,2
	add	a3,a0,a3
	lw	a5,0(a3)
	add	a0,a4,a5
	ret
	.size	f, .-f
