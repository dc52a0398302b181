extern long g[16];
long same(long);

#define MIX ((((a ^ b) * 77 + (a >> 3)) ^ (b << 5)) + g[3] * g[5] - (a | g[7])) ^ (g[9] + (b >> 2))

long first(long a, long b) { return same(MIX) + 1; }
long second(long a, long b) { return same(MIX) + 2; }
__attribute__((section(".text.ramfunc"))) long ramfunc(long a, long b) { return same(MIX) + 3; }
