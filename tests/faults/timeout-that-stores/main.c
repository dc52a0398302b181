int feeding(volatile unsigned *, volatile unsigned *), shared(volatile unsigned *, unsigned *);

int main(void) {
  volatile unsigned status = 0, watchdog;
  unsigned left = 1000;
  return feeding(&status, &watchdog) + shared(&status, &left) != -2;
}
