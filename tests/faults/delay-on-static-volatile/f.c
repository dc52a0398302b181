extern volatile unsigned STATUS;
static volatile unsigned count;
void delay(unsigned n) { for (unsigned i = 0; i < n; i++) count++; }
int wait(void) {
  count = 1000;
  while (!(STATUS & 1)) if (!--count) return -1;
  return 0;
}
