/* Calls each nest of table.h, and prints a line with a hash of its results and of the arenas. */
#include "nests.h"

typedef u32 nest(void *, void *, void *, void *, void *, int, int, int, int, int, const int *);
#include "table.h"

enum { ARENAS = 5, WORDS = 1024, WRITE = 64, EXIT = 93 };

/* The link puts each a page after the end of the one before, with nothing between. */
#define ARENA(number) u32 arena##number[WORDS] __attribute__((section(".arena" #number)))
ARENA(0); ARENA(1); ARENA(2); ARENA(3); ARENA(4);

static const struct { nest *function; int calls[CALLS][10]; } nests[] = {NESTS};

static void system_call(int number, int first, const void *second, int third) {
    register int a0 asm("a0") = first, a2 asm("a2") = third, a7 asm("a7") = number;
    register const void *a1 asm("a1") = second;
    asm volatile("ecall" : "+r"(a0) : "r"(a1), "r"(a2), "r"(a7) : "memory");
}

void *memset(void *to, int byte, unsigned count) {
    for (volatile u8 *at = to; count--;)
        *at++ = byte;
    return to;
}

void *memmove(void *to, const void *from, unsigned count) {
    volatile u8 *out = to;
    for (unsigned done = 0; done < count; done++) {
        unsigned at = to < from ? done : count - 1 - done;
        out[at] = ((const u8 *)from)[at];
    }
    return to;
}

void *memcpy(void *, const void *, unsigned) __attribute__((alias("memmove")));

void _start(void) {
    u32 *const arenas[ARENAS] = {arena0, arena1, arena2, arena3, arena4};
    u32 state = 1;
    for (unsigned number = 0; number < sizeof nests / sizeof *nests; number++) {
        u32 hash = 0;
        for (int arena = 0; arena < ARENAS; arena++)
            for (int at = 0; at < WORDS; at++) {
                state ^= state << 13, state ^= state >> 17, state ^= state << 5;
                arenas[arena][at] = at % 7 ? state : state & 0x81818181;
            }
        for (int call = 0; call < CALLS; call++) {
            const int *with = nests[number].calls[call];
            void *arrays[ARENAS];
            for (int array = 0; array < ARENAS; array++)
                arrays[array] = (void *)((u32)arena0 + with[array]);
            hash = hash * 31 + nests[number].function(arrays[0], arrays[1], arrays[2], arrays[3], arrays[4],
                                                      with[5], with[6], with[7], with[8], with[9], &with[5]);
            for (int arena = 0; arena < ARENAS; arena++)
                for (int at = 0; at < WORDS; at++)
                    hash = hash * 31 + arenas[arena][at];
        }
        char line[9] = {[8] = '\n'};
        for (int digit = 0; digit < 8; digit++)
            line[digit] = "0123456789abcdef"[hash >> 4 * digit & 15];
        system_call(WRITE, 1, line, sizeof line);
    }
    system_call(EXIT, 0, 0, 0);
}
