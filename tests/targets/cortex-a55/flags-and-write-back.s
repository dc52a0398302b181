// Each select stays with its comparison, and the second load behind the step of its base.
	cmp	w2, w3
	csel	w4, w2, w3, lt
	ldr	w5, [x0], #4
	cmp	w5, w4
	csel	w6, w5, w4, gt
	ldr	w7, [x0]
