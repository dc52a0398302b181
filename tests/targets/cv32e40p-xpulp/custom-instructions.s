# Custom instructions are scheduled like any other, and keep their spelling.
	cv.lw	t0, (a0), 4
	cv.mac	a2, t0, t0
	cv.lw	t1, (a1), 4
	addi	a3, a3, -1
