// x0 needs one instruction, w1 two, and x3 is one addition from x2.
// test: passes merge-constants
	movz	x0, #0x1234
	movk	x0, #0, lsl #16
	movz	w1, #0x5678
	movk	w1, #0x1234, lsl #16
	movz	x2, #0x1111
	movk	x2, #0x2222, lsl #16
	movk	x2, #0x3333, lsl #32
	movz	x3, #0x1119
	movk	x3, #0x2222, lsl #16
	movk	x3, #0x3333, lsl #32
