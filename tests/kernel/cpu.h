/* The processor, through inline assembly. */
typedef unsigned long word;

#define INTERRUPTS_ON 8
#define CSR_READ(name) ({ word value; __asm__ volatile("csrr %0, " #name : "=r"(value)); value; })
#define CSR_SET(name, bits) __asm__ volatile("csrs " #name ", %0" : : "r"(bits) : "memory")

static inline word enter_critical(void) {
  word status;
#ifdef BREAK_CRITICAL_SECTIONS
  __asm__ volatile("csrr %0, mstatus" : "=r"(status) : : "memory");
#else
  __asm__ volatile("csrrci %0, mstatus, %1" : "=r"(status) : "i"(INTERRUPTS_ON) : "memory");
#endif
  return status & INTERRUPTS_ON;
}

static inline void leave_critical(word status) { CSR_SET(mstatus, status); }

static inline void barrier(void) { __asm__ volatile("" : : : "memory"); }

static inline void wait_for_interrupt(void) { __asm__ volatile("wfi"); }

enum service { YIELD, SCRAMBLE };

static inline word system_call(enum service service, word first, word second) {
  register word a0 __asm__("a0") = first, a1 __asm__("a1") = second, a2 __asm__("a2") = service;
  __asm__ volatile("ecall" : "+r"(a0) : "r"(a1), "r"(a2) : "memory");
  return a0;
}

/* Returns the old value. */
static inline word atomic_add(word *place, word amount) {
  word old, new;
  __asm__ volatile("1: lr.w %0, %2\n\t"
                   "add %1, %0, %3\n\t"
                   "sc.w %1, %1, %2\n\t"
                   "bnez %1, 1b"
                   : "=&r"(old), "=&r"(new), "+A"(*place)
                   : "r"(amount));
  return old;
}

/* It works in registers that a function would like to keep its own values in. */
static inline word rotate(word value, word amount) {
  __asm__("sll s2, %0, %1\n\t"
          "neg t1, %1\n\t"
          "srl a5, %0, t1\n\t"
          "or %0, s2, a5"
          : "+r"(value)
          : "r"(amount)
#ifdef BREAK_SAVED_REGISTERS
          : "t1", "a5");
#else
          : "t1", "a5", "s2");
#endif
  return value;
}
