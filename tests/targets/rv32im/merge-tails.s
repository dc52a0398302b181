# Both arms of `f` end in the same stores. In `g` only the return is alike, which is no longer than a jump.
# test: Os, passes merge-tails layout
	.text
	.globl	f
	.type	f, %function
f:
	beqz	a0,.L1
	li	a3,1
	sw	a3,0(a1)
	sw	a2,4(a1)
	ret
.L1:
	li	a3,2
	sw	a3,0(a1)
	sw	a2,4(a1)
	ret
	.size	f, .-f
	.globl	g
	.type	g, %function
g:
	beqz	a0,.L2
	li	a0,1
	ret
.L2:
	li	a0,2
	ret
	.size	g, .-g
	.ident	"clang version 22"
