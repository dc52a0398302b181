volatile unsigned STATUS;
void delay(unsigned); int wait(void);
static void quit(void) { __asm__ volatile("li a0,0; li a7,93; ecall"); }
void run_delay(void) { delay(1000); quit(); }
void run_wait(void) { wait(); quit(); }
