# The second load fills the first one's delay: 4 cycles become 3.
lw t0,0(a0)
add t1,t0,t2
lw t3,4(a0)
