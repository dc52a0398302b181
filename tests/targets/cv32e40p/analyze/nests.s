# Distance vectors, a test for overlap, and a loop that is no nest.
	.globl	skewed
skewed:
	# tdopt: abi
	# tdopt: no-volatile
	li	a5,1
	ble	a1,a5,.L1
	addi	a2,a0,248
	slli	a1,a1,8
	addi	a0,a0,-8
	add	a1,a0,a1
.L3:
	addi	a5,a2,-240
	addi	a3,a2,8
.L4:
	lw	a4,0(a5)
	addi	a5,a5,4
	addi	a3,a3,4
	addi	a4,a4,1
	sw	a4,-4(a3)
	bne	a5,a2,.L4
	addi	a2,a2,256
	bne	a2,a1,.L3
.L1:
	ret
	.globl	copy
copy:
	# tdopt: abi
	# tdopt: no-volatile
	ble	a2,zero,.L7
	slli	a2,a2,2
	add	a4,a1,a2
.L9:
	lw	a5,0(a1)
	addi	a1,a1,4
	addi	a0,a0,4
	addi	a5,a5,1
	sw	a5,-4(a0)
	bne	a1,a4,.L9
.L7:
	ret
	.globl	length
length:
	# tdopt: abi
	# tdopt: no-volatile
	lbu	a3,0(a0)
	li	a5,32
	mv	a4,a0
	li	a0,0
	bleu	a3,a5,.L14
	li	a3,32
.L13:
	addi	a0,a0,1
	add	a5,a4,a0
	lbu	a5,0(a5)
	bgtu	a5,a3,.L13
	ret
.L14:
	ret
