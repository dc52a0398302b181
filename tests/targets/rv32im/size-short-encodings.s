# Registers are chosen so that each instruction has a two-byte form.
# test: Os, passes allocate
	.option	rvc
	.text
	.globl	f
	.type	f, %function
f:
	lw	t3,0(a0)
	lw	t4,4(a0)
	xor	t5,t3,t4
	srai	t6,t5,3
	sw	t6,8(a0)
	ret
	.size	f, .-f
	.ident	"clang version 22"
