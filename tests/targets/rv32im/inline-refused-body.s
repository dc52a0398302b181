# No callee here can be copied: each holds inline assembly, needs a frame, reads its return
# address, is empty, is marked off, or lies in another section.
# test: O2, passes inline remove-unused
	.text
	.type	assembly, %function
assembly:
	# tdopt-fact: function inline tail-calls
#APP
	slli	a0,a0,1
#NO_APP
	ret
	.size	assembly, .-assembly
	.type	framed, %function
framed:
	# tdopt-fact: function inline tail-calls
	addi	sp,sp,-16
	sw	ra,12(sp)
	sw	a0,8(sp)
	addi	a0,sp,8
	call	elsewhere
	lw	ra,12(sp)
	addi	sp,sp,16
	ret
	.size	framed, .-framed
	.type	curious, %function
curious:
	# tdopt-fact: function inline tail-calls
	mv	a0,ra
	ret
	.size	curious, .-curious
	.type	empty, %function
empty:
	# tdopt-fact: function inline tail-calls
	ret
	.size	empty, .-empty
# tdopt: off
	.type	off, %function
off:
	# tdopt-fact: function inline tail-calls
	slli	a0,a0,2
	ret
	.size	off, .-off
# tdopt: on
	.section	.ramfunc,"ax"
	.type	fast, %function
fast:
	# tdopt-fact: function inline tail-calls
	slli	a0,a0,3
	ret
	.size	fast, .-fast
	.text
	.globl	f
	.type	f, %function
f:
	# tdopt-fact: function inline tail-calls
	addi	sp,sp,-16
	sw	ra,12(sp)
	call	assembly
	call	framed
	call	curious
	call	empty
	call	off
	call	fast
	addi	a0,a0,1
	lw	ra,12(sp)
	addi	sp,sp,16
	ret
	.size	f, .-f
	.ident	"clang version 22"
