# gcc knows where this call goes, and keeps $3 and $8 across it. The callee must go on sparing them.
# test: O2, no-volatile
	.file	1 "a.c"
	.text
	.type	total, @function
total:
	lw	$2, 0($4)
	lw	$5, 4($4)
	mul	$2, $2, $5
	lw	$5, 8($4)
	addu	$2, $2, $5
	lw	$5, 12($4)
	addu	$2, $2, $5
	lw	$5, 16($4)
	addu	$2, $2, $5
	jr	$31
	.size	total, .-total
	.globl	caller
	.type	caller, @function
caller:
	addiu	$sp, $sp, -24
	sw	$31, 20($sp)
	addu	$3, $5, $6
	subu	$8, $5, $6
	lui	$25, %hi(total)
	addiu	$25, $25, %lo(total)
	jalr	$25
	addu	$2, $2, $3
	xor	$2, $2, $8
	lw	$31, 20($sp)
	addiu	$sp, $sp, 24
	jr	$31
	.size	caller, .-caller
	.ident	"GCC: (GNU) 12.2.0"
