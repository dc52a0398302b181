.ifndef COMMON
.set COMMON, 1
.macro text items:vararg
	.irp item, \items
	.asciz "\item"
	.endr
.endm
.endif
