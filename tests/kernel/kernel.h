#include "cpu.h"

/* What a trap saves on the task's stack. start.S knows this layout. */
struct context {
  word pc, x[31], status, padding[3];
};
#define REGISTER(context, number) ((context)->x[(number)-1])

struct task {
  struct context *context;
  struct task *next;
  word *stack_limit;
  word wakes_at;
};

struct list {
  struct task *first, *last;
};

struct semaphore {
  word count;
  struct list waiting;
};

#define QUEUE_LENGTH 4
struct queue {
  struct semaphore room, filled;
  word head, tail;
  void *items[QUEUE_LENGTH];
};

/* start.S: calls a function, and says whether it kept the callee-saved registers. */
int call_checked(void (*function)(word), word argument);

/* board.c */
void print(const char *text);
void print_value(const char *name, word value);
void set_timer(word delay);
__attribute__((noreturn)) void power_off(void);
__attribute__((noreturn)) void panic(const char *reason);

/* heap.c */
void init_heap(void);
void *allocate(word bytes);
void release(void *memory);
word free_bytes(void);

/* scheduler.c */
extern word ticks, preemptions;
void spawn(void (*function)(word), word argument);
void join_all(void);
void sleep(word duration);
/* These two need a critical section. */
void wait_on(struct list *list);
void wake_one(struct list *list);

/* sync.c */
void take(struct semaphore *semaphore);
void give(struct semaphore *semaphore);
void send(struct queue *queue, void *item);
void *receive(struct queue *queue);

/* tasks.c */
void first_task(word unused);
void check_invariants(void);

static inline word next_random(word *state) {
  *state = *state * 1664525 + 1013904223;
  return *state >> 16;
}
