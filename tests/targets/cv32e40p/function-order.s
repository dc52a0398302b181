# `f` calls `hot` all the time, so their sections are declared together, before `cold`.
# test: O2, passes order-functions, runs f 9000, runs hot 9000
	.text
	.section	.text.first,"ax",@progbits
	.globl	first
	.type	first, @function
first:
	# tdopt-fact: function results=a0
	addi	a0,a0,1
	ret
	.size	first, .-first
	.section	.text.hot,"ax",@progbits
	.globl	hot
	.type	hot, @function
hot:
	# tdopt-fact: function results=a0
	addi	a0,a0,2
	ret
	.size	hot, .-hot
	.section	.text.cold,"ax",@progbits
	.globl	cold
	.type	cold, @function
cold:
	# tdopt-fact: function results=a0
	addi	a0,a0,3
	ret
	.size	cold, .-cold
	.section	.text.f,"ax",@progbits
	.globl	f
	.type	f, @function
f:
	# tdopt-fact: function results=a0
	addi	a0,a0,4
	tail	hot	# tdopt-fact: arguments=a0
	.size	f, .-f
	.ident	"GCC: 12.2.0"
