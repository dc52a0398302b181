/* The devices of qemu's `virt` machine. */
#include "kernel.h"

#define UART ((volatile unsigned char *)0x10000000)
#define TIME ((volatile word *)0x200bff8)
#define DEADLINE ((volatile word *)0x2004000)
#define POWER ((volatile word *)0x100000)

/* qemu's port is always ready. */
void print(const char *text) {
  while (*text) UART[0] = *text++;
}

void print_value(const char *name, word value) {
  char digits[9];
  digits[8] = 0;
  for (int place = 8; place--; value >>= 4) digits[place] = "0123456789abcdef"[value & 15];
  print(name);
  print(" ");
  print(digits);
  print("\n");
}

/* No run is long enough for the upper half of the time to count. */
void set_timer(word delay) {
  DEADLINE[0] = TIME[0] + delay;
  DEADLINE[1] = 0;
}

void power_off(void) {
  *POWER = 0x5555;
  for (;;) wait_for_interrupt();
}

void panic(const char *reason) {
  __asm__ volatile("csrw mie, zero" : : : "memory");
  print("panic: ");
  print(reason);
  print("\n");
  power_off();
}
