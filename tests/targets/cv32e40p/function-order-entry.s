# A linker script that takes `in_ram` elsewhere starts the code with `first`, so that stays ahead of the hot ones.
# test: O2, passes order-functions, runs f 9000, runs hot 9000
	.text
	.section	.ramfunc,"ax",@progbits
	.globl	in_ram
	.type	in_ram, @function
in_ram:
	# tdopt-fact: function results=a0
	ret
	.size	in_ram, .-in_ram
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
