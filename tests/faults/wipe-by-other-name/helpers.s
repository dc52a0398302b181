	.globl work, leftovers
# Saves the preserved registers, as any large function does.
work:	addi sp,sp,-128
	sw s0,0(sp)
	sw s1,4(sp)
	sw s2,8(sp)
	sw s3,12(sp)
	sw s4,16(sp)
	sw s5,20(sp)
	sw s6,24(sp)
	sw s7,28(sp)
	sw s8,32(sp)
	sw s9,36(sp)
	sw s10,40(sp)
	sw s11,44(sp)
	addi sp,sp,128
	ret
# Counts the copies of the key in the 512 bytes below the stack pointer.
leftovers: li a1,0x5ec2e75e
	li a0,0
	addi a2,sp,-512
1:	lw a3,0(a2)
	bne a3,a1,2f
	addi a0,a0,1
2:	addi a2,a2,4
	bne a2,sp,1b
	ret
