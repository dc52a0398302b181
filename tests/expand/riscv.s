.include "common.inc"
.macro push registers:vararg
	.set offset, 0
	.irp register, \registers
	sw \register, offset(sp)	# the offset changes
	.set offset, offset + 4
	.endr
.endm
.macro rotate to, from, amount, scratch=t6
	slli \scratch, \from, \amount
	srli \to, \from, 32 - \amount
	or \to, \to, \scratch
.endm
.macro wait count, register=t0
	li \register, \count
.Lwait\@: addi \register, \register, -1
	bnez \register, .Lwait\@
1:	beqz \register, 1f; j 1b
1:
.endm
.macro load to, address
	lw \to, \address
.endm
# A macro takes the place of an instruction.
.macro not to, from
	xori \to, \from, 1
.endm
	.text
f:	push ra, s0 s1
.irpc n, 0123
	rotate a\n, s\n, (\n + 1) * 3
	load a\n, 4 * \n(sp)
	load t\n, %lo(f + \n)(a0)
.endr
	wait 10
	wait register=t1, count=0x12345
	not a0, a1
.purgem not
	not a0, a1
	ret
