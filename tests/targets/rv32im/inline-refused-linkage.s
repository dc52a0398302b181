# The linker may replace a weak symbol, and the loader a global one of a shared library.
# `--wrap` may replace even a hidden one.
# test: O2, passes inline remove-unused
	.option	pic
	.text
	.weak	weak
	.type	weak, %function
weak:
	# tdopt-fact: function inline tail-calls
	slli	a0,a0,1
	ret
	.size	weak, .-weak
	.globl	exported
	.type	exported, %function
exported:
	# tdopt-fact: function inline tail-calls
	slli	a0,a0,2
	ret
	.size	exported, .-exported
	.hidden	hidden
	.globl	hidden
	.type	hidden, %function
hidden:
	# tdopt-fact: function inline tail-calls
	slli	a0,a0,3
	ret
	.size	hidden, .-hidden
	.globl	f
	.type	f, %function
f:
	# tdopt-fact: function inline tail-calls
	addi	sp,sp,-16
	sw	ra,12(sp)
	call	weak
	call	exported
	call	hidden
	addi	a0,a0,1
	lw	ra,12(sp)
	addi	sp,sp,16
	ret
	.size	f, .-f
	.ident	"clang version 22"
