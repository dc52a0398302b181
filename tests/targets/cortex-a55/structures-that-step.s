// Lane and replicating accesses that step by a register are no barriers: the product moves up.
	ld2	{v0.s, v1.s}[1], [x0], x2
	ld4r	{v4.4s-v7.4s}, [x1], x2
	st3	{v4.h, v5.h, v6.h}[7], [x3], x2
	mul	x4, x5, x6
	mul	x7, x4, x4
