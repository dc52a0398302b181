# A far call would keep its eight bytes, so no routine is shared.
# test: Os
	.option norelax
	.attribute arch, "rv32imc"
	.attribute stack_align, 16
	.section	.text.next,"ax",@progbits
	.type	next, %function
next:
	# tdopt-fact: function results=a0 inline tail-calls
	addi	a0,a0,1
	ret
	.size	next, .-next
	.section	.text.first,"ax",@progbits
	.globl	first
	.type	first, %function
first:
	# tdopt-fact: function results=a0 inline tail-calls
	lw	a3,400(a0)
	xori	a3,a3,100
	sw	a3,404(a0)
	mul	a3,a3,a3
	sw	a3,408(a0)
	addi	a0,a0,2
	tail	next
	.size	first, .-first
	.section	.text.second,"ax",@progbits
	.globl	second
	.type	second, %function
second:
	# tdopt-fact: function results=a0 inline tail-calls
	lw	a3,400(a0)
	xori	a3,a3,100
	sw	a3,404(a0)
	mul	a3,a3,a3
	sw	a3,408(a0)
	addi	a0,a0,30
	ret
	.size	second, .-second
