.include "common.inc"
input	.req x0
count	.req w1
Mixed	.req x2
again	.req input
data	.req v3
data_q	.req q3
loop	.req x9
eq	.req x10
.macro butterfly a, b, root, lane=0, t=v31
	sqrdmulh \t\().4s, \b\().4s, \root\().s[\lane]
	sub \b\().4s, \a\().4s, \t\().4s	// a - t
	add \a\().4s, \a\().4s, \t\().4s
.endm
.macro load to, address:vararg
	ldr \to, \address
.endm
.macro increase to, amount
	add \to, \to, \amount
.endm
	.text
f:	add mixed, MIXED, Mixed
loop:	load data_q, [input], #16
	load loop, [again, #8]
	butterfly v0, data, v7
.irp n, 1, 2
	butterfly data, v\n, v7, lane=\n, t=v30
.endr
	increase input, #4
	increase count 4
	csel eq, loop, eq, eq
	st1 {data.4s}, [input]
	sub count, count, #1
	cbnz loop, loop
	adrp loop, loop
	add loop, loop, :lo12:loop
	b loop
.unreq count
count	.req w5
	mov count, count
	ret
