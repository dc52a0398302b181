// test: O2, no-volatile, passes select
// Neighbouring accesses pair up, and a pair can step its pointer.
	.globl	fill
fill:
	str	x2, [x0]
	str	x3, [x0, 8]
	add	x0, x0, 16
	cmp	x0, x1
	b.ne	fill
	ret

// The load between these may read what the first one stores.
	.globl	may_alias
may_alias:
	str	x2, [x0]
	ldr	x3, [x1]
	str	x3, [x0, 8]
	ret
