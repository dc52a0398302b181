# test: O2
# The repetition puts `handler_3` in a table, so it must go on saving every register that it uses.
	.attribute arch, "rv32i2p1_m2p0"
	.attribute stack_align, 16
	.text
 #APP
	.data
.globl vectors
vectors:
.irp n,3
.word handler_\n
.endr
.text
 #NO_APP
	.align	2
	.type	handler_3, @function
handler_3:
	# tdopt-fact: function results=a0 reserved=fs0,fs1,fs2,fs3,fs4,fs5,fs6,fs7,fs8,fs9,fs10,fs11 tail-calls
	addi	sp,sp,-16
	sw	ra,12(sp)	# tdopt-fact: plain
	sw	s0,8(sp)	# tdopt-fact: plain
	sw	s1,4(sp)	# tdopt-fact: plain
	mv	s0,a0
	call	ext	# tdopt-fact: arguments=a0 in-registers
	mv	s1,a0
	call	ext	# tdopt-fact: arguments=a0 in-registers
	add	a0,a0,s1
	lw	ra,12(sp)	# tdopt-fact: plain
	add	a0,a0,s0
	lw	s0,8(sp)	# tdopt-fact: plain
	lw	s1,4(sp)	# tdopt-fact: plain
	addi	sp,sp,16
	jr	ra
	.size	handler_3, .-handler_3
	.align	2
	.globl	user
	.type	user, @function
user:
	# tdopt-fact: function results=a0 reserved=fs0,fs1,fs2,fs3,fs4,fs5,fs6,fs7,fs8,fs9,fs10,fs11 inline tail-calls
	addi	sp,sp,-16
	sw	ra,12(sp)	# tdopt-fact: plain
	sw	s0,8(sp)	# tdopt-fact: plain
	sw	s1,4(sp)	# tdopt-fact: plain
	sw	s2,0(sp)	# tdopt-fact: plain
	ble	a0,zero,.L7	# tdopt-fact: taken=0.1100
	mv	s2,a0
	li	s1,0
	li	s0,1
.L6:
	mv	a0,s0
	call	handler_3	# tdopt-fact: arguments=a0 in-registers
	addi	s1,s1,1
	add	s0,s0,a0
	bne	s2,s1,.L6	# tdopt-fact: taken=0.8900
	lw	ra,12(sp)	# tdopt-fact: plain
	mv	a0,s0
	lw	s0,8(sp)	# tdopt-fact: plain
	lw	s1,4(sp)	# tdopt-fact: plain
	lw	s2,0(sp)	# tdopt-fact: plain
	addi	sp,sp,16
	jr	ra
.L7:
	li	s0,1
	lw	ra,12(sp)	# tdopt-fact: plain
	mv	a0,s0
	lw	s0,8(sp)	# tdopt-fact: plain
	lw	s1,4(sp)	# tdopt-fact: plain
	lw	s2,0(sp)	# tdopt-fact: plain
	addi	sp,sp,16
	jr	ra
	.size	user, .-user
	.ident	"GCC: (12.2.0-14+deb12u1+11+b2) 12.2.0"
