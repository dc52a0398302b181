# v9 is in the group that v8 starts, and `vl` is read by name, so none of these may pass another.
	vsetvli	zero, a0, e32, m2, tu, mu
	vdiv.vv	v8, v16, v24
	vmv.x.s	a1, v9
	vle8ff.v	v4, (a2)
	csrr	a3, vl
	add	a4, a1, a3
	mul	a5, a6, a7
