# %hi(x+4) need not equal %hi(x), and %lo(x)+4 need not fit.
	.globl	f
f:	lui	a5, %hi(x)
	sw	a0, %lo(x)(a5)
	lui	a5, %hi(x)
	addi	a4, a5, %lo(x)
	sw	a1, 4(a4)
	lui	a5, %hi(x+8)
	sw	a2, %lo(x+8)(a5)
	ret
