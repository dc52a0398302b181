int feeding(volatile unsigned *status, volatile unsigned *watchdog) {
  for (int n = 1000; !(*status & 1); *watchdog = 0xaaaa)
    if (!--n) return -1;
  return 0;
}

int shared(volatile unsigned *status, unsigned *left) {
  while (!(*status & 1))
    if (!--*left) return -1;
  return 0;
}
