/* Stands in for the C library, whose start-up and linking would cost more than the test. */
#include "subject.h"
#include "linux.h"
#include "system.h"

enum { SIGILL = 4, SIGTRAP = 5, SIGFPE = 8, SA_ONSTACK = 0x8000000, SA_NODEFER = 0x40000000 };

word system_call(word, word, word, word, word number);

void print(const char *text) {
  word length = 0;
  while (text[length]) length++;
  system_call(1, (word)text, length, 0, WRITE);
}

void print_hex(u32 number) {
  char text[9] = {0};
  for (int i = 8; i--; number >>= 4) text[i] = "0123456789abcdef"[number & 15];
  print(text);
}

void quit(int status) {
  for (;;) system_call(status, 0, 0, 0, EXIT);
}

void set_accessible(volatile void *pages, word bytes, int is_accessible) {
  if (system_call((word)pages, bytes, is_accessible ? 3 : 0, 0, MPROTECT)) quit(2);
}

void *map_page(void) {
  word start = (system_call(0, 0, 0, 0, BRK) + 15) & -16;
  if (system_call(start + PAGE, 0, 0, 0, BRK) < start + PAGE) quit(2);
  return (void *)start;
}

void catch_faults(void (*handler)(int)) {
  static char spare[1 << 16];
  static const u8 faults[] = {SIGILL, SIGTRAP, SIGFPE, SIGBUS, SIGSEGV};
  struct signal_stack stack = {.start = (word)spare, .size = sizeof spare};
  struct signal_action action = {.handler = (word)handler, .flags = SA_ONSTACK | SA_NODEFER};
  if (system_call((word)&stack, 0, 0, 0, SIGALTSTACK)) quit(2);
  for (word i = 0; i < sizeof faults; i++)
    if (system_call(faults[i], (word)&action, 0, SIGNAL_SET_BYTES, SIGACTION)) quit(2);
}

void *memset(void *to, int byte, word count) {
  for (word i = 0; i < count; i++) ((u8 *)to)[i] = byte;
  return to;
}

void *memcpy(void *to, const void *from, word count) {
  for (word i = 0; i < count; i++) ((u8 *)to)[i] = ((const u8 *)from)[i];
  return to;
}

void *memmove(void *to, const void *from, word count) {
  if ((word)to < (word)from) return memcpy(to, from, count);
  while (count--) ((u8 *)to)[count] = ((const u8 *)from)[count];
  return to;
}
