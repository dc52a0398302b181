#define LOCAL static __attribute__((noinline))

LOCAL unsigned mix(unsigned a, unsigned b) { return a * 3 + b; }
LOCAL unsigned forward(unsigned a, unsigned b) { return mix(a, b); }

unsigned values[2] = {4, 5};

__attribute__((noinline)) unsigned caller(void) { return forward(values[0], values[1]) + 1; }

void _start(void) {
  register long status __asm__("a0") = caller() != 18;
  register long number __asm__("a7") = 93;
  __asm__ volatile("ecall" : : "r"(status), "r"(number));
}
