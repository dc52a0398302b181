@ Each form that needs its data nearby. `nearby.c` calls each function with 0, 1 and 2.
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
	.global	bytes
	.type	bytes, %function
bytes:
	push	{r4, lr}
	movs	r4, r0
	movs	r0, r4
	.p2align 2
	add	r0, pc
	ldrb	r0, [r0, #4]
	lsls	r0, r0, #1
.L1b:
	add	pc, r0
	.p2align 2
.L1t:
	.byte	(.L12-(.L1b+4))/2
	.byte	(.L13-(.L1b+4))/2
	.byte	(.L12-(.L1b+4))/2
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
	lsls	r0, r0, #1
	.p2align 2
	add	r0, pc
	ldrh	r0, [r0, #4]
	lsls	r0, r0, #1
.L2b:
	add	pc, r0
	.p2align 2
.L2t:
	.short	(.L22-(.L2b+4))/2
	.short	(.L23-(.L2b+4))/2
	.short	(.L22-(.L2b+4))/2
	.p2align 1
.L22:
	adds	r4, r4, #7
.L23:
	adds	r0, r4, #3
	pop	{r4, pc}
	.size	halves, .-halves
	.p2align 2
	.global	named_bytes
	.type	named_bytes, %function
named_bytes:
	push	{r4, lr}
	movs	r4, r0
	movs	r0, r4
	adr	r1, .L3t
	ldrb	r0, [r1, r0]
	lsls	r0, r0, #1
.L3b:
	add	pc, r0
	.p2align 2
.L3t:
	.byte	(.L32-(.L3b+4))/2
	.byte	(.L33-(.L3b+4))/2
	.byte	(.L32-(.L3b+4))/2
	.p2align 1
.L32:
	adds	r4, r4, #7
.L33:
	adds	r0, r4, #4
	pop	{r4, pc}
	.size	named_bytes, .-named_bytes
	.p2align 2
	.global	named_halves
	.type	named_halves, %function
named_halves:
	push	{r4, lr}
	movs	r4, r0
	movs	r0, r4
	adr	r1, .L4t
	lsls	r0, r0, #1
	ldrh	r0, [r1, r0]
	lsls	r0, r0, #1
.L4b:
	add	pc, r0
	.p2align 2
.L4t:
	.short	(.L42-(.L4b+4))/2
	.short	(.L43-(.L4b+4))/2
	.short	(.L42-(.L4b+4))/2
	.p2align 1
.L42:
	adds	r4, r4, #7
.L43:
	adds	r0, r4, #5
	pop	{r4, pc}
	.size	named_halves, .-named_halves
	.p2align 2
	.global	addresses
	.type	addresses, %function
addresses:
	push	{r4, lr}
	movs	r4, r0
	b	.L50
.L51:
	movs	r0, #5
	pop	{r4, pc}
.L50:
	movs	r0, r4
	lsls	r0, r0, #2
	adr	r1, .L5t
	ldr	r0, [r1, r0]
	mov	pc, r0
	.p2align 2
.L5t:
	.long	.L52+1
	.long	.L51+1
	.long	.L53+1
	.p2align 1
.L52:
	adds	r4, r4, #7
.L53:
	adds	r0, r4, #6
	pop	{r4, pc}
	.size	addresses, .-addresses
	.p2align 2
	.global	uqi
	.type	uqi, %function
uqi:
	push	{r4, lr}
	movs	r4, r0
	movs	r0, r4
	bl	__gnu_thumb1_case_uqi
.L6t:
	.byte	(.L62-.L6t)/2
	.byte	(.L63-.L6t)/2
	.byte	(.L62-.L6t)/2
	.p2align 1
.L62:
	adds	r4, r4, #7
.L63:
	adds	r0, r4, #7
	pop	{r4, pc}
	.size	uqi, .-uqi
	.p2align 2
	.global	sqi
	.type	sqi, %function
sqi:
	push	{r4, lr}
	movs	r4, r0
	b	.L70
.L71:
	movs	r0, #7
	pop	{r4, pc}
.L70:
	movs	r0, r4
	bl	__gnu_thumb1_case_sqi
.L7t:
	.byte	(.L72-.L7t)/2
	.byte	(.L71-.L7t)/2
	.byte	(.L73-.L7t)/2
	.p2align 1
.L72:
	adds	r4, r4, #7
.L73:
	adds	r0, r4, #1
	pop	{r4, pc}
	.size	sqi, .-sqi
	.p2align 2
	.global	uhi
	.type	uhi, %function
uhi:
	push	{r4, lr}
	movs	r4, r0
	movs	r0, r4
	bl	__gnu_thumb1_case_uhi
.L8t:
	.2byte	(.L82-.L8t)/2
	.2byte	(.L83-.L8t)/2
	.2byte	(.L82-.L8t)/2
	.p2align 1
.L82:
	adds	r4, r4, #7
.L83:
	adds	r0, r4, #2
	pop	{r4, pc}
	.size	uhi, .-uhi
	.p2align 2
	.global	shi
	.type	shi, %function
shi:
	push	{r4, lr}
	movs	r4, r0
	b	.L90
.L91:
	movs	r0, #9
	pop	{r4, pc}
.L90:
	movs	r0, r4
	bl	__gnu_thumb1_case_shi
.L9t:
	.2byte	(.L92-.L9t)/2
	.2byte	(.L91-.L9t)/2
	.2byte	(.L93-.L9t)/2
	.p2align 1
.L92:
	adds	r4, r4, #7
.L93:
	adds	r0, r4, #3
	pop	{r4, pc}
	.size	shi, .-shi
	.p2align 2
	.global	si
	.type	si, %function
si:
	push	{r4, lr}
	movs	r4, r0
	b	.L100
.L101:
	movs	r0, #10
	pop	{r4, pc}
.L100:
	movs	r0, r4
	bl	__gnu_thumb1_case_si
	.p2align 2
.L10t:
	.word	.L102-.L10t
	.word	.L101-.L10t
	.word	.L103-.L10t
	.p2align 1
.L102:
	adds	r4, r4, #7
.L103:
	adds	r0, r4, #4
	pop	{r4, pc}
	.size	si, .-si
	.section .rodata
	.p2align 2
	.global	forms
forms:
	.word	literal
	.word	island
	.word	bytes
	.word	halves
	.word	named_bytes
	.word	named_halves
	.word	addresses
	.word	uqi
	.word	sqi
	.word	uhi
	.word	shi
	.word	si
	.word	0
	.ident	"GCC: (GNU) 12.2.0"
