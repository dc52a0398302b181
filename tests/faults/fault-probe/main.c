#include <signal.h>
#include <ucontext.h>
long readable(void *, volatile unsigned long *);
static volatile unsigned long recovery;
static void trap(int s, siginfo_t *i, void *c) { ((ucontext_t *)c)->uc_mcontext.__gregs[0] = recovery; }
int main(void) {
  struct sigaction a = {.sa_sigaction = trap, .sa_flags = SA_SIGINFO};
  sigaction(SIGSEGV, &a, 0);
  return readable(&a, &recovery) != 1 || readable(0, &recovery) != 0;
}
