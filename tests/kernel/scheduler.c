/* Round robin. Slices are short and of random length, so that a tick comes between any two instructions. */
#include "kernel.h"

#define STACK_WORDS 256
#define STACK_GUARD 0xdeadc0de
#define MOST_TICKS 200000
#define CAUSE_SYSTEM_CALL 11
#define MACHINE_MODE_WITH_INTERRUPTS 0x1880
#define TIMER_INTERRUPT 0x80

word ticks, preemptions;
static struct task *current, *sleepers;
static struct list ready;
static struct semaphore finished;
static word unjoined, slice_seed;

static void append(struct list *list, struct task *task) {
  task->next = 0;
  if (list->first) list->last->next = task;
  else list->first = task;
  list->last = task;
}

static struct task *take_first(struct list *list) {
  struct task *task = list->first;
  if (task) list->first = task->next;
  return task;
}

void wait_on(struct list *list) {
  append(list, current);
  system_call(YIELD, 0, 0);
}

void wake_one(struct list *list) {
  struct task *task = take_first(list);
  if (task) append(&ready, task);
}

void sleep(word duration) {
  word status = enter_critical();
  struct task **link = &sleepers;
  current->wakes_at = ticks + duration;
  while (*link && (*link)->wakes_at <= current->wakes_at) link = &(*link)->next;
  current->next = *link;
  *link = current;
  system_call(YIELD, 0, 0);
  leave_critical(status);
}

static void run_task(void (*function)(word), word argument) {
  static struct list ended;
  if (!call_checked(function, argument)) panic("a saved register changed");
  give(&finished);
  enter_critical();
  wait_on(&ended);
  panic("a task ran on after its end");
}

void spawn(void (*function)(word), word argument) {
  struct task *task = allocate(sizeof *task);
  task->stack_limit = allocate(STACK_WORDS * sizeof(word));
  *task->stack_limit = STACK_GUARD;
  struct context *context = task->context = (struct context *)(task->stack_limit + STACK_WORDS) - 1;
  context->pc = (word)run_task;
  context->status = MACHINE_MODE_WITH_INTERRUPTS;
  REGISTER(context, 10) = (word)function;
  REGISTER(context, 11) = argument;
  word status = enter_critical();
  append(&ready, task);
  unjoined++;
  leave_critical(status);
}

/* All but the idle task and the caller. */
void join_all(void) {
  for (; unjoined > 2; unjoined--) take(&finished);
}

static struct context *switch_from(struct context *context) {
  if (*current->stack_limit != STACK_GUARD) panic("a stack overflowed");
  current->context = context;
  current = take_first(&ready);
  if (!current) panic("no task is ready");
  return current->context;
}

/* start.S calls the next four, and resumes the context that they return. */
__attribute__((used)) struct context *on_timer(struct context *context) {
  if (++ticks > MOST_TICKS) panic("the tasks do not end");
  check_invariants();
  while (sleepers && sleepers->wakes_at <= ticks) {
    struct task *task = sleepers;
    sleepers = task->next;
    append(&ready, task);
  }
  preemptions += ready.first != 0;
  append(&ready, current);
  context = switch_from(context);
  set_timer(100 + (next_random(&slice_seed) & 255));
  return context;
}

__attribute__((used)) struct context *on_exception(struct context *context) {
  if (CSR_READ(mcause) != CAUSE_SYSTEM_CALL) panic("an exception");
  context->pc += 4;
  if (REGISTER(context, 12) == YIELD) return switch_from(context);
  REGISTER(context, 10) = rotate(REGISTER(context, 10) * 2654435761u, REGISTER(context, 11));
  return context;
}

__attribute__((used)) struct context *on_stray_interrupt(void) { panic("a stray interrupt"); }

static void idle(word unused) {
  for (;;) wait_for_interrupt();
}

__attribute__((used)) struct context *on_reset(void) {
  init_heap();
  spawn(first_task, 0);
  spawn(idle, 0);
  set_timer(1000);
  CSR_SET(mie, TIMER_INTERRUPT);
  current = take_first(&ready);
  return current->context;
}
