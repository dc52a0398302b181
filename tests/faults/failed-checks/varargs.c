void say(const char *format, ...);
int step(int);
void where(int kind, int line, const char *name) {
  if (step(kind) > 0) say("%s:%d", name, line); else say("?");
  step(0);
  step(line);
}
