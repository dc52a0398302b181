# A value seldom saturates, whatever odds the compiler gave, so that way leaves the loop's path.
# test: O2, passes layout
	.globl	f
	.type	f, %function
f:
	# tdopt-fact: function results=a0 inline tail-calls
	li	a3,127
.L1:
	lw	a2,0(a0)
	addi	a0,a0,4
	ble	a2,a3,.L2 # tdopt-fact: taken=0.5
	li	a2,127
.L2:
	sw	a2,-4(a0)
	bne	a0,a1,.L1
	ret
	.size	f, .-f
