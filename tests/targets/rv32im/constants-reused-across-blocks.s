# Every path to the second and third `lui` leaves that value in a5 already.
# test: passes merge-constants
	.globl	f
f:	lui	a5, 0x10000
	sw	a0, 0(a5)
	beqz	a1, .Ljoin
	lui	a5, 0x10000
	sw	a1, 4(a5)
.Ljoin:
	lui	a5, 0x10000
	sw	a2, 8(a5)
	ret
