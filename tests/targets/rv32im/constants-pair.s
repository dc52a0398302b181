# One pair is merged and no instruction is saved. Assemblers want the 0x800 spelt -2048.
lui t0,0x12345
addi t0,t0,0x800
