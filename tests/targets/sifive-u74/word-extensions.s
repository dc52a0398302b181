# Only a result that is not yet sign-extended needs `sext.w`.
# test: passes peephole
	addw	a0, a6, a7
	sext.w	a0, a0
	add	a2, a2, a3
	sext.w	a2, a2
	lwu	a4, 0(a5)
	sext.w	a4, a4
