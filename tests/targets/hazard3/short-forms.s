# test: passes schedule
# The core has Zcb, but the assembler shortens only by what the file names: 2 + 4 + 2 bytes.
	.attribute arch, "rv32imc"
	add	a0, a0, a1
	mul	a0, a0, a1
	.option arch, +zcb
	mul	a0, a0, a1
