# The first mask changes no bit, and the store reads none that the extension changes.
# The second mask is needed. A byte is never above 300.
# test: O2, passes simplify
	.text
	.globl	f
	.type	f, @function
f:
	lbu	a2,0(a0)
	srli	a3,a2,4
	andi	a3,a3,15
	add	a4,a3,a1
	slli	a4,a4,16
	srai	a4,a4,16
	sh	a4,2(a0)
	li	a5,300
	bgtu	a2,a5,.Lnever
	andi	a0,a3,7
	ret
.Lnever:
	li	a0,-1
	ret
	.size	f, .-f
