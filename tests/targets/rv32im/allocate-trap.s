# A compiler's trap reads no register, so the function is still lifted and its frame goes.
# test: O2, passes allocate
	.text
	.globl	f
	.type	f, @function
f:
	beqz	a0,.Lnull
	addi	sp,sp,-16
	sw	a1,12(sp)	# tdopt-fact: local
	lw	a0,0(a0)
	lw	a1,12(sp)	# tdopt-fact: local
	add	a0,a0,a1
	addi	sp,sp,16
	ret
.Lnull:
	lw	a5,0(zero)
	ebreak
	.size	f, .-f
	.ident	"GCC: (GNU) 12.2.0"
