# The division stays before the read of the flags, and the sum after the change of mode.
	fld	fa0, 0(a0)
	fdiv.d	fa0, fa0, fa1
	frflags	a1
	fsrm	a2
	fadd.d	fa2, fa3, fa4
