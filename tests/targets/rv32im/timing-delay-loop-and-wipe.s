# The loop passes time, the `nop` too, and the store wipes a secret.
	.globl	delay, pause, wipe
delay:
	li	t0, 100
1:	addi	t0, t0, -1
	addi	t0, t0, -1
	bnez	t0, 1b
	ret
pause:
	nop
	ret
wipe:
	addi	sp, sp, -16
	sw	zero, 12(sp)
	addi	sp, sp, 16
	ret
