# Removing the copy would move what each branch aims at.
	.globl	by_number, by_dot
by_number:
	beqz	a0, 8
	mv	a1, a1
	ret
by_dot:
	beqz	a0, .+8
	mv	a1, a1
	ret
