# test: O2
# The vector store writes the slot that is marked as a spill, so that slot is not private.
	.text
	.globl	second
	.type	second, @function
second:
	addi	sp, sp, -32
	sd	a0, 0(sp)                       # 8-byte Folded Spill
	ld	a1, 0(sp)                       # 8-byte Folded Reload
	vs1r.v	v8, (sp)
	ld	a0, 0(sp)                       # 8-byte Folded Reload
	add	a0, a0, a1
	addi	sp, sp, 32
	ret
	.size	second, .-second
	.ident	"clang version 22.1.8"
