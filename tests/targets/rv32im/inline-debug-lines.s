# A copy keeps its lines, unless its source file gets a number only further down.
# What debug sections name in a removed function stays defined.
# test: O2, passes inline remove-unused
	.file	1 "a.c"
	.text
	.type	early, %function
early:
	# tdopt-fact: function inline tail-calls
.LFB0:
	.loc	1 3 1
	.cfi_startproc
	.loc	1 4 5 view .LVU1
	slli	a0,a0,1
	ret
	.cfi_endproc
.LFE0:
	.size	early, .-early
	.globl	f
	.type	f, %function
f:
	# tdopt-fact: function inline tail-calls
	.loc	1 8 1
	.cfi_startproc
	addi	sp,sp,-16
	.cfi_def_cfa_offset	16
	sw	ra,12(sp)
	.cfi_offset	1, -4
	.loc	1 9 5
	call	early
	.loc	1 10 5
	call	late
	.loc	1 11 5
	addi	a0,a0,1
	lw	ra,12(sp)
	.cfi_restore	1
	addi	sp,sp,16
	.cfi_def_cfa_offset	0
	ret
	.cfi_endproc
	.size	f, .-f
	.type	late, %function
late:
	# tdopt-fact: function inline tail-calls
	.file	2 "b.h"
	.loc	2 20 1
	.cfi_startproc
	xori	a0,a0,5
	ret
	.cfi_endproc
	.size	late, .-late
	.section	.debug_info,"",%progbits
	.4byte	.LFB0, .LFE0-.LFB0
	.uleb128	.LVU1
	.ident	"clang version 22"
