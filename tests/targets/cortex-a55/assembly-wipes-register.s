// Inline assembly without facts clears x1 and x2. No new value may take them after that.
// test: O2, no abi
	.globl	f
f:
	// tdopt-fact: function results=x0
	//APP
	mov	x1, #0
	mov	x2, #0
	//NO_APP
	ldr	w8, [x0]	// tdopt-fact: plain
	madd	w9, w8, w8, w8
	ldr	w8, [x0, #16]	// tdopt-fact: plain
	madd	w9, w8, w8, w9
	ldr	w8, [x0, #32]	// tdopt-fact: plain
	madd	w0, w8, w8, w9
	ret
