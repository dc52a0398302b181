# Four computations differ only in their registers.
# test: Os
	.text
	.globl	f
	.type	f, @function
f:
	# tdopt-fact: function results=
	srli	t1,a0,2
	slli	t2,a0,30
	or	t1,t1,t2
	srli	t2,a0,13
	slli	t3,a0,19
	or	t2,t2,t3
	xor	t1,t1,t2
	srli	t2,a0,22
	slli	t3,a0,10
	or	t2,t2,t3
	xor	t1,t1,t2
	srli	t2,a0,7
	slli	t3,a0,25
	or	t2,t2,t3
	xor	t1,t1,t2
	sw	t1,0(a5)	# tdopt-fact: plain
	srli	t4,a1,2
	slli	t5,a1,30
	or	t4,t4,t5
	srli	t5,a1,13
	slli	t6,a1,19
	or	t5,t5,t6
	xor	t4,t4,t5
	srli	t5,a1,22
	slli	t6,a1,10
	or	t5,t5,t6
	xor	t4,t4,t5
	srli	t5,a1,7
	slli	t6,a1,25
	or	t5,t5,t6
	xor	t4,t4,t5
	sw	t4,4(a5)	# tdopt-fact: plain
	srli	a6,a2,2
	slli	a7,a2,30
	or	a6,a6,a7
	srli	a7,a2,13
	slli	t1,a2,19
	or	a7,a7,t1
	xor	a6,a6,a7
	srli	a7,a2,22
	slli	t1,a2,10
	or	a7,a7,t1
	xor	a6,a6,a7
	srli	a7,a2,7
	slli	t1,a2,25
	or	a7,a7,t1
	xor	a6,a6,a7
	sw	a6,8(a5)	# tdopt-fact: plain
	srli	t2,a3,2
	slli	t4,a3,30
	or	t2,t2,t4
	srli	t4,a3,13
	slli	a6,a3,19
	or	t4,t4,a6
	xor	t2,t2,t4
	srli	t4,a3,22
	slli	a6,a3,10
	or	t4,t4,a6
	xor	t2,t2,t4
	srli	t4,a3,7
	slli	a6,a3,25
	or	t4,t4,a6
	xor	t2,t2,t4
	sw	t2,12(a5)	# tdopt-fact: plain
	ret
	.size	f, .-f
	.ident	"GCC: 12.2.0"
