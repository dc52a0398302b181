	lw t0, 0(a0); add t1, t0, t2; lw t3, 4(a0) # all on one line
	.data; .ascii "a; b # c"
