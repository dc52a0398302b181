# Both addresses become pointers. In `f` one of them also ends the loop; in `unknown` it could
# wrap and meet its limit early, so the counter stays.
# test: O2, passes induction
	.globl	unknown
	.globl	f
	.type	f, @function
f:	li	t0, 0
	li	t2, 100
.L1:	slli	t1, t0, 2
	add	t1, a0, t1
	sw	a1, 0(t1)
	addi	t0, t0, 1
	blt	t0, t2, .L1
	li	a0, 0
	ret
unknown:
	li	t0, 0
.L2:	mul	t1, t0, a2
	add	t1, a0, t1
	sb	zero, 0(t1)
	addi	t0, t0, 1
	bne	t0, a1, .L2
	li	a0, 0
	ret
