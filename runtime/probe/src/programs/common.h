#include <stdarg.h>

#define APART __attribute__((noinline))

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned long long u64;

struct record {
    unsigned fields[7];
};

extern unsigned shared[16];
unsigned opaque(unsigned);
unsigned four(unsigned, unsigned, unsigned, unsigned);
unsigned eleven(unsigned, u8, u64, unsigned, short, unsigned, unsigned, u64, unsigned, unsigned, unsigned);
unsigned listed(unsigned count, ...);
unsigned by_value(unsigned, struct record);
void scramble(void *bytes, unsigned count);
unsigned subject(unsigned seed);

