# An odd register may not hold a single, so none is handed out.
# test: O3, no-volatile
	.text
	.globl	convert
	.type	convert, %function
convert:
	mtc1	$4, $f2
	cvt.s.w	$f0, $f2
	mtc1	$5, $f2
	cvt.s.w	$f4, $f2
	mtc1	$6, $f2
	cvt.s.w	$f2, $f2
	add.s	$f0, $f0, $f4
	add.s	$f0, $f0, $f2
	jr	$31
	.size	convert, .-convert
