# Case 2 is the usual one, so it is tested before the jump through the table.
# test: O2, passes hot-cases simplify layout, runs f 9000 9000 10 10 8970 10 0
	.text
	.globl	f
	.type	f, @function
f:
	# tdopt-fact: function results=a0
	li	a5,3
	bgtu	a0,a5,.L9
	lui	a5,%hi(.L4)
	addi	a5,a5,%lo(.L4)
	slli	a0,a0,2
	add	a0,a0,a5
	lw	a5,0(a0)	# tdopt-fact: plain
	jr	a5
	.section	.rodata
	.align	2
.L4:
	.word	.L5
	.word	.L6
	.word	.L7
	.word	.L8
	.text
.L5:
	addi	a0,a1,1
	ret
.L6:
	slli	a0,a1,1
	ret
.L7:
	neg	a0,a1
	ret
.L8:
	not	a0,a1
	ret
.L9:
	li	a0,0
	ret
	.size	f, .-f
	.ident	"GCC: 12.2.0"
