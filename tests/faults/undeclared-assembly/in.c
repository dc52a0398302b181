/* Each function named `whole_*` must get facts for its inline assembly, and no `held_*` may. */
#ifdef __riscv
#define EITHER(riscv, aarch64) riscv
#else
#define EITHER(riscv, aarch64) aarch64
#endif
#define ASM __asm__ volatile
typedef unsigned long word;
word global;

word whole_empty(word *p) { *p = 1; ASM("" ::: "memory"); return *p; }
word whole_fence(word *p) { *p = 1; __atomic_signal_fence(__ATOMIC_SEQ_CST); return *p; }
word whole_early(word a, word b) { word c; ASM("add %0, %1, %1\n sub %0, %0, %2" : "=&r"(c) : "r"(a), "r"(b)); return c; }
word whole_memory(void) { word c; ASM(EITHER("ld", "ldr") " %0, %1" : "=r"(c) : "m"(global)); return c; }
void whole_label(word n) { ASM(EITHER("1: addi %0, %0, -1\n bnez %0, 1b", "1: subs %0, %0, 1\n b.ne 1b") :: "r"(n)); }
void whole_table(void) { ASM("1: nop\n .pushsection sites, \"a\"\n .long 1b - .\n .popsection"); }
void whole_trap(void) { ASM(EITHER("ecall", "svc 0")); }

word held_read(void) { word c; ASM(EITHER("mv %0, t3", "mov %0, x12") : "=r"(c)); return c; }
word held_read_clobber(void) { word c; ASM(EITHER("mv %0, ra", "mov %0, x30") : "=r"(c) :: EITHER("ra", "x30")); return c; }
word held_stack(void) { word c; ASM(EITHER("mv %0, sp", "mov %0, sp") : "=r"(c)); return c; }
void held_switch(word s) { ASM(EITHER("mv sp, %0", "mov sp, %0") :: "r"(s)); }
void held_write(void) { ASM(EITHER("li a7, 93", "mov x8, 93")); ASM(EITHER("ecall", "svc 0")); }
void held_wipe(void) { ASM(EITHER("li t3, 0", "mov x12, 0") ::: EITHER("t3", "x12")); }
void held_call(void) { ASM(EITHER("call", "bl") " other" ::: EITHER("ra", "x30")); }
void held_return(void) { ASM("ret"); }
void held_skip(word *p) { ASM(EITHER("j", "b") " 7f"); *p = 1; ASM("7:" ::: "memory"); }
void held_entry(void) { ASM(".globl resume\nresume: nop"); }
void held_code_elsewhere(void) { ASM(".pushsection .text.other, \"ax\"\n nop\n .popsection"); }
word held_reservation(word *p) { word c; ASM(EITHER("lr.d %0, (%1)", "ldxr %0, [%1]") : "=r"(c) : "r"(p)); return c; }
word held_goto(word a) { __asm__ goto(EITHER("beqz", "cbz") " %0, %l1" :: "r"(a) :: out); return 1; out: return global; }
