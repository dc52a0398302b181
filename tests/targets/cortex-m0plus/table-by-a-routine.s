# gcc's routine takes the index in r0. Its call is a jump, and the far jump is one too.
# test: Os
	.syntax unified
	.thumb
	.text
	.global	f
	.type	f, %function
f:
	@ tdopt-fact: function results=r0
	push	{r4, lr}
	cmp	r0, #2
	bls	.L1
	bl	.L5
.L1:
	bl	__gnu_thumb1_case_uqi
.L2:
	.byte	(.L3-.L2)/2
	.byte	(.L4-.L2)/2
	.byte	(.L5-.L2)/2
	.p2align 1
.L3:
	movs	r0, #5
	adds	r0, r0, r1
	pop	{r4, pc}
.L4:
	movs	r4, r1
	lsls	r0, r4, #1
	pop	{r4, pc}
.L5:
	movs	r0, #0
	pop	{r4, pc}
	.size	f, .-f
	.ident	"GCC: (GNU) 12.2.0"
