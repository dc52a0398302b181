long kept, same(long);
void use(void *), out(long);

void f(long n, long *p, long a, long b) {
  long last, found = 0, buffer[9];
  for (int i = 0; i < 9; i++) buffer[i] = n;
  use(buffer);
  while (n--) {
    long v = same(*p++);
    if (n == 1000) last = v | 71, found = 1;
    a += b, b ^= v;
  }
  if (found) kept = last;
  out(a + b);
}
