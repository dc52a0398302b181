// Four halfwords that are one logical immediate.
// test: passes merge-constants
	movz	x0, #0x5555
	movk	x0, #0x5555, lsl #16
	movk	x0, #0x5555, lsl #32
	movk	x0, #0x5555, lsl #48
