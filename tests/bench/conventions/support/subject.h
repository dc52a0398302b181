/* What the file under test may use. The probes among these are in probes.s. */
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;
typedef unsigned long word;

#define NOINLINE __attribute__((noinline))
#define NORETURN __attribute__((noreturn))
#define BARRIER() __asm__ volatile("" : : : "memory")

struct registers {
  word x[32];
  _Alignas(16) u32 f[32][4];
};

/* Part of every result, as is each argument of `opaque`. */
extern u32 table[16];
/* For the driver to read. */
extern u32 witness;

u32 opaque(u32);
u32 fill(void *buffer, u32 bytes, u32 seed);
u32 next_secret(void);
u32 bump_global(u32);
u32 note_callers(u32);
u32 smash_canary(void *above);

/* `tamper` changes each copy of the marked value on the stack, as a glitch or a debugger might. */
u32 marked_value(void);
u32 tamper(void);

int setjmp(struct registers *) __attribute__((returns_twice));
int save_context(struct registers *) __attribute__((returns_twice));
NORETURN void jump_back(struct registers *);
/* Ends the run with this result. */
NORETURN void escape(u32);

/* After `arm`, reading `trigger` raises an interrupt. That jumps back to the context if there is
   one. Otherwise it tampers, changes both mailboxes, and returns. */
void arm(struct registers *context);
extern volatile u32 trigger[];
extern volatile u32 volatile_mailbox;
extern u32 mailbox;

#include "types.h"
