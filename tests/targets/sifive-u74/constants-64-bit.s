# With `addiw` this is 0x7ffff800. With `addi` it is 0xffffffff7ffff800, which no pair builds.
# test: passes merge-constants
	lui	t0, 0x80000
	addiw	t0, t0, -2048
	lui	t1, 0x80000
	addi	t1, t1, -2048
