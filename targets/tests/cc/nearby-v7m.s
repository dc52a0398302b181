@ Each form that needs its data nearby. `nearby.c` calls each function with 0, 1 and 2.
	.fpu	vfpv3-d16
	.syntax unified
	.thumb
	.text
	.p2align 2
	.global	literal
	.type	literal, %function
literal:
	movs	r2, r0
	ldr	r1, .L1+4
	adds	r0, r2, r1
	bx	lr
	.p2align 2
.L1:
	.word	1
	.word	0x12345678
	.size	literal, .-literal
	.p2align 2
	.global	island
	.type	island, %function
island:
	movs	r2, r0
	adr	r1, .L2
	ldrb	r0, [r1, r2]
	bx	lr
	.p2align 2
.L2:
	.ascii	"xyz\000"
	.size	island, .-island
	.p2align 2
	.global	pair
	.type	pair, %function
pair:
	movs	r1, r0
	adr	r3, .L3
	ldrd	r2, [r3]
	mla	r0, r1, r2, r3
	bx	lr
	.p2align 3
.L3:
	.word	70001
	.word	-3
	.size	pair, .-pair
	.p2align 2
	.global	floats
	.type	floats, %function
floats:
	movs	r3, r0
	vldr	s2, .L4+8
	vldr	d0, .L4
	vmov	r0, r1, d0
	vmov	r2, s2
	mla	r0, r3, r1, r0
	eors	r0, r2
	bx	lr
	.p2align 3
.L4:
	.word	5
	.word	0x40490fdb
	.word	0x3f800001
	.size	floats, .-floats
	.p2align 2
	.global	bytes
	.type	bytes, %function
bytes:
	push	{r4, lr}
	movs	r4, r0
	movs	r0, r4
	tbb	[pc, r0]
.L1t:
	.byte	(.L12-.L1t)/2
	.byte	(.L13-.L1t)/2
	.byte	(.L12-.L1t)/2
	.p2align 1
.L12:
	adds	r4, r4, #7
.L13:
	adds	r0, r4, #2
	pop	{r4, pc}
	.size	bytes, .-bytes
	.p2align 2
	.global	halves
	.type	halves, %function
halves:
	push	{r4, lr}
	movs	r4, r0
	movs	r0, r4
	tbh	[pc, r0, lsl #1]
.L2t:
	.2byte	(.L22-.L2t)/2
	.2byte	(.L23-.L2t)/2
	.2byte	(.L22-.L2t)/2
	.p2align 1
.L22:
	adds	r4, r4, #7
.L23:
	adds	r0, r4, #3
	pop	{r4, pc}
	.size	halves, .-halves
	.p2align 2
	.global	addresses
	.type	addresses, %function
addresses:
	push	{r4, lr}
	movs	r4, r0
	b	.L30
.L31:
	movs	r0, #3
	pop	{r4, pc}
.L30:
	movs	r0, r4
	adr	r1, .L3t
	ldr	pc, [r1, r0, lsl #2]
	.p2align 2
.L3t:
	.word	.L32+1
	.word	.L31+1
	.word	.L33+1
	.p2align 1
.L32:
	adds	r4, r4, #7
.L33:
	adds	r0, r4, #4
	pop	{r4, pc}
	.size	addresses, .-addresses
	.section .rodata
	.p2align 2
	.global	forms
forms:
	.word	literal
	.word	island
	.word	pair
	.word	floats
	.word	bytes
	.word	halves
	.word	addresses
	.word	0
	.ident	"GCC: (GNU) 12.2.0"
