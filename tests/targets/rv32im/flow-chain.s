# Three branches that are too far from the return for a short form share a jump to it.
# test: Os, passes layout chain-branches
	.attribute arch, "rv32imc"
	.attribute stack_align, 16
	.globl	f
	.type	f, %function
f:
	# tdopt-fact: function results=a0 inline tail-calls
	bnez	a0,.L1
	bnez	a1,.L1
	bnez	a2,.L1
	beqz	a3,.L2
	ret
.L2:
	lla	a0,x
	sw	a0,0(a4)
	lla	a0,x
	sw	a0,0(a4)
	lla	a0,x
	sw	a0,0(a4)
	lla	a0,x
	sw	a0,0(a4)
	lla	a0,x
	sw	a0,0(a4)
	lla	a0,x
	sw	a0,0(a4)
	lla	a0,x
	sw	a0,0(a4)
	lla	a0,x
	sw	a0,0(a4)
	lla	a0,x
	sw	a0,0(a4)
	lla	a0,x
	sw	a0,0(a4)
	lla	a0,x
	sw	a0,0(a4)
	lla	a0,x
	sw	a0,0(a4)
	lla	a0,x
	sw	a0,0(a4)
	lla	a0,x
	sw	a0,0(a4)
	lla	a0,x
	sw	a0,0(a4)
	lla	a0,x
	sw	a0,0(a4)
	lla	a0,x
	sw	a0,0(a4)
	lla	a0,x
	sw	a0,0(a4)
	lla	a0,x
	sw	a0,0(a4)
	lla	a0,x
	sw	a0,0(a4)
	lla	a0,x
	sw	a0,0(a4)
	lla	a0,x
	sw	a0,0(a4)
	lla	a0,x
	sw	a0,0(a4)
	lla	a0,x
	sw	a0,0(a4)
	lla	a0,x
	sw	a0,0(a4)
	lla	a0,x
	sw	a0,0(a4)
	lla	a0,x
	sw	a0,0(a4)
.L1:
	li	a0,1
	ret
	.size	f, .-f
