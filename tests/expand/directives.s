# Data only, so that every assembler takes it.
.include "common.inc"
.include "common.inc"
	.data
.macro show a=none, b="two words", c
	.asciz "<\a|\b|\c>"
.endm
	show
	show 1 2 3
	show 1,,3
	show , , last
	show c=3, a=1
	show 1, c = 3
	SHOW 1 + 2, 3 -4
	show (1 + 2) 3, x
	show 1 (2)
	show "a, b" "c d" e
	show "" x
	show 'a', 'b' 'c'
	show x /* gone */ y
	show a.b $c _d
	show [x y], z
	show a[1] b
	show -1 -2, ~3 !4
	show %x @y
	show {a b}
	show x: y
	text p q, r

.macro rest first:req, others:vararg
	.asciz "\first/\others"
.endm
	rest a
	rest a, b,c   d ,  e
	rest a b c

.macro join a b
\a\()_\b\()\@: .long \a\()_\b\()\@ - .data, \@
	.asciz "\a.\b \a\().\b \ab &a& \(\a)"
.endm
	join x y
label:	join y z; join z x

.macro quoted n
	.byte '\n', \n, '"', '\n', '\\', \n, '&', '\"', \n
	.asciz "'\n' \"\n\" \\n"
.endm
	quoted 5

.macro countdown n
	.byte \n
	.if \n
	countdown (\n - 1)
	.endif
.endm
	countdown 20

.macro early n
	.byte 1
	.ifgt \n
	.exitm
	.endif
	.rept 3
	.byte 2
	.exitm
	.endr
	.byte 3
.endm
	early 1
	early 0

.macro maker name, value
.macro \name scale=1
	.long \value * \scale
.endm
.endm
	maker seven, 7
	seven
	seven 6
.purgem seven
	maker seven, 70
	seven scale=2

i = 0
.rept 300
	.short i * i % 251
	.set i, i + 1
.endr
.rept 0
	.byte 99
.endr
.rept 2; .rept 3; .byte 4; .endr; .byte 5; .endr

.irp outer, 1 2, 3
.irpc inner, 456
	.byte \outer\inner
.endr
.endr
.irp nothing
	.asciz "[\nothing]"
.endr
.irpc letter, "a b"
	.asciz "[\letter]"
.endr
.irpc letter, a b
	.asciz "[\letter]"
.endr

.equ base, 2
.eqv twice, base * 2
.irp value, -1, 0, 1
.irp test, if, ifeq, ifne, ifge, ifgt, ifle, iflt
.\test \value
	.byte 1
.else
	.byte 0
.endif
.endr
.if \value < 0
	.byte 10
.elseif \value == 0 && twice == 4
	.byte 11
.else
	.byte 12
.endif
.endr

.macro compare a, b
.ifc \a, \b
	.byte 20
.endif
.ifnc \a,\b
	.byte 21
.endif
.ifeqs "\a", "\b"
	.byte 22
.endif
.ifnes "\a", "\b"
	.byte 23
.endif
.ifb \b
	.byte 24
.endif
.ifnb \b
	.byte 25
.endif
.endm
	compare x x
	compare x X
	compare x
	compare "a b", "a b"

.irp name, label, base, later
.ifdef \name
	.byte 30
.endif
.ifndef \name
	.byte 31
.endif
.endr
later:
.if 0
.if undefined
	.error "skipped"
.else
	.byte 40
.endif
skipped:
.elseif 1 | 2 + 1 == 4
	.byte 41
.endif
