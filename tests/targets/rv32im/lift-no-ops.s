# A no-op that the compiler left stays, and the locals around it become registers. One at the entry
# is room for a patch, and holds its function as it is.
# test: O2, no-volatile, passes allocate
	.text
	.globl	f
	.type	f, %function
f:
	addi	sp,sp,-32
	sw	s0,28(sp)
	addi	s0,sp,32
	sw	a0,-20(s0)
	lw	a5,-20(s0)
	sw	zero,0(a5)
	nop
	lw	s0,28(sp)
	addi	sp,sp,32
	ret
	.size	f, .-f
	.globl	patched
	.type	patched, %function
patched:
	nop
	addi	sp,sp,-32
	sw	s0,28(sp)
	addi	s0,sp,32
	sw	a0,-20(s0)
	lw	a5,-20(s0)
	sw	zero,0(a5)
	lw	s0,28(sp)
	addi	sp,sp,32
	ret
	.size	patched, .-patched
	.ident	"clang version 22"
