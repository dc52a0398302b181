// Writing w0 clears the top of x0, so only the copy of x1 does nothing.
	mov	w0, w0
	mov	x1, x1
