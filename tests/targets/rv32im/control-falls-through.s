# `first` runs into `second`, which reads t3.
	.globl	first
	.type	first, @function
first:
	li	t3, 5
	.size	first, .-first
	.type	second, @function
second:
	add	a0, a0, t3
	ret
	.size	second, .-second
