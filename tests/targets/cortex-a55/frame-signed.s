// Signing moves down with the frame, and a landing pad takes its place at the entry.
// test: O2
	.globl	f
	.type	f, %function
f:
	// tdopt-fact: function results=x0 no-errata
	.cfi_startproc
	paciasp
	.cfi_negate_ra_state
	stp	x29, x30, [sp, -16]!
	.cfi_def_cfa_offset	16
	.cfi_offset	29, -16
	.cfi_offset	30, -8
	mov	x29, sp
	cbz	x0, .L1
	bl	g
	add	x0, x0, 1
.L1:
	ldp	x29, x30, [sp], 16
	.cfi_restore	30
	.cfi_restore	29
	.cfi_def_cfa_offset	0
	autiasp
	.cfi_negate_ra_state
	ret
	.cfi_endproc
	.size	f, .-f
