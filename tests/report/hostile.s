# Names and comments that would be markup in a page, or syntax in a graph.
	.globl "</script><script>window.attacked=1</script>", "a&lt;b \\N {x|y}", plain
"</script><script>window.attacked=1</script>":
	lw a1, 0(a0)	# <!--<script> <img src=x onerror="window.attacked=1">
	mul a1, a1, a1	# </script><b id="injected">
	lw a2, 4(a0)
	addi a2, a2, 1
	add a0, a1, a2
	ret
"a&lt;b \\N {x|y}":
	frobnicate "</li><b id='injected'>"
"<b id='injected'>":
	bnez a0, "<b id='injected'>"
	ret
plain:
	# tdopt: off
	ret
	# tdopt: on
