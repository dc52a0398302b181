extern long kept;
void f(long, long *, long, long);

long same(long v) { return v; }
void use(void *p) {}
void out(long v) {}

static long values[2000];

int main(void) {
  f(2000, values, 1, 2);
  return kept != 71;
}

__asm__(".globl _start; _start: .option push; .option norelax; la gp, __global_pointer$; .option pop;"
        "call main; li t0, 93; ecall");
