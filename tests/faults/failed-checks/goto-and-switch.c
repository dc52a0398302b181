/* A computed goto never reaches the cases of a switch. */
unsigned ext(unsigned), m[16];

unsigned f(const unsigned char *pc, unsigned a, unsigned b, unsigned c) {
  static const void *const next[] = {&&skip, &&choose, &&end};
  goto *next[*pc++];
skip:
  goto *next[*pc++];
choose:
  switch (a & 7) {
  case 0: b += c ^ 7u; goto *next[*pc++];
  case 1: b = ext(b); goto *next[*pc++];
  case 2: goto *next[*pc++];
  case 3: goto *next[*pc++];
  case 4: if (c & 1) a += b; goto *next[*pc++];
  case 5: m[b & 15] += b; goto *next[*pc++];
  }
end:
  return a + b + c;
}
