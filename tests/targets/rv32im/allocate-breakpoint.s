# A breakpoint that a person wrote may read any register, so the frame stays.
# test: O2, passes allocate
	.text
	.globl	f
	.type	f, @function
f:
	beqz	a0,.Lnull
	addi	sp,sp,-16
	sw	a1,12(sp)
	lw	a0,0(a0)
	lw	a1,12(sp)
	add	a0,a0,a1
	addi	sp,sp,16
	ret
.Lnull:
	lw	a5,0(zero)
	ebreak
	ret
	.size	f, .-f
