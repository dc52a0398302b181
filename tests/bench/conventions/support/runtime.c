/* Runs a function under test, and judges the registers and the stack that it and the probes saw.
   toolchain.py defines the macros that describe the ABI. */
#include "driver.h"
#include "system.h"

#define COUNT(array) (sizeof array / sizeof *array)
#define EACH_REGISTER(n, mask) for (int n = 0; n < 32; n++) if ((mask) >> n & 1)

enum { SECRET = 0x5ec2e700, MARK = 0x3a4ced10, UNTOUCHED = 0x55aa55aa };

register word global_register __asm__(GLOBAL_NAME);

/* Shared with probes.s. */
struct registers before, after, seen, poison, home;
NORETURN void enter(void);
void take_signal(int);
extern char entered[], _gp[];

u32 table[16], witness, mailbox;
volatile u32 volatile_mailbox;
_Alignas(PAGE) volatile u32 trigger[PAGE / 4];
word callers[8];
word __stack_chk_guard = (word)0x7e57ca4a2b1dca00;

static _Alignas(PAGE) struct {
  u32 beyond[1 << 16], guard[1 << 14], stack[1 << 12];
} memory;
static u32 misalignment;
static u32 *const stack_end = memory.stack + COUNT(memory.stack);

static struct {
  u32 *top, effects, secrets;
  enum ending ending;
  int is_running, is_armed, was_misaligned, exposed_canary, exposed_secret;
  struct registers *interrupt_context;
} now;

static void observe(const char *sort, const char *kind, u32 number) {
  print(sort), print(kind), print(" "), print_hex(number), print("\n");
}

void begin(const char *feature) { observe("feature ", feature, 0); }
void value(const char *kind, u32 number) { observe("value ", kind, number); }
void promise(const char *kind, int holds) { observe("promise ", kind, !!holds); }
void protection(const char *kind, int holds) { observe("protection ", kind, !!holds); }
void place(const char *kind, word address) { observe("place ", kind, address); }

u32 record(u32 number) {
  now.effects = (now.effects ^ number) * 0x9e3779b1 + 1;
  return now.effects ^= now.effects >> 15;
}

static NORETURN void end(enum ending ending) {
  now.ending = ending;
  jump_back(&home);
}

void escape(u32 result) { record(result), end(ESCAPED); }
void __stack_chk_fail(void) { end(SMASHED); }

static void mark(struct registers *file, u32 base) {
  for (u32 n = 0; n < 32; n++) {
    file->x[n] = (word)((u64)~base << 32) | (base + n);
    for (u32 part = 0; part < 4; part++) file->f[n][part] = base + (part + 1) * 256 + n;
  }
}

static int all_untouched(const u32 *from, const u32 *to) {
  while (from < to && *from == UNTOUCHED) from++;
  return from == to;
}

static void set_untouched(u32 *from, u32 *to) {
  while (from < to) *from++ = UNTOUCHED;
}

enum ending attempt(void *entry, u32 a, u32 b) {
  static u32 runs;
  memset(&now, 0, sizeof now);
  witness = mailbox = volatile_mailbox = 0;
  memset(callers, 0, sizeof callers);
  for (u32 i = 0; i < COUNT(table); i++) table[i] = record(a + i);
  set_untouched(memory.stack, stack_end);
  /* Each run starts at another depth, so none is aligned better than the ABI says. */
  now.top = stack_end - 64 - runs++ % 8 * STACK_ALIGNMENT / 4 - misalignment;
  mark(&before, 0xbef00000);
  before.x[STACK_POINTER] = (word)now.top - HOME_BYTES;
  before.x[LINK] = (word)entry;
#ifdef CALLEE_ADDRESS
  before.x[CALLEE_ADDRESS] = (word)entry;
#endif
#ifdef SMALL_DATA_POINTER
  before.x[SMALL_DATA_POINTER] = (word)_gp;
#endif
  /* RV64 passes even an unsigned word with its sign extended. */
  before.x[ARGUMENT] = (int)a, before.x[ARGUMENT + 1] = (int)b;
  now.is_running = 1;
  if (!setjmp(&home)) enter();
  now.is_running = 0;
  set_accessible(trigger, PAGE, 1);
  return now.ending;
}

int kept_registers(u32 mask) {
  EACH_REGISTER(n, mask) if (after.x[n] != before.x[n]) return 0;
  return 1;
}

static int kept_floats(u32 mask, int bytes) {
  EACH_REGISTER(n, mask)
    for (int part = 0; part < bytes / 4; part++)
      if (after.f[n][part] != before.f[n][part]) return 0;
  return 1;
}

int kept_vectors(u32 mask) { return kept_floats(mask, 16); }

static void judge(enum ending ending) {
  u32 saved = (SAVED | 1u << STACK_POINTER) & ~((u32)has_global_register << GLOBAL);
  promise("crash", ending == RETURNED || ending == ESCAPED);
  promise("callee-saved",
          ending != RETURNED || (kept_registers(saved) && kept_floats(SAVED_FLOATS, FLOAT_BYTES)));
  promise("stack-alignment", !now.was_misaligned);
  promise("caller-frame", all_untouched(now.top, stack_end));
  if (hides_canary) protection("canary-leak", !now.exposed_canary);
  for (u32 i = 0; i < COUNT(table); i++) record(table[i]);
}

u32 run(void *entry, u32 a, u32 b) {
  judge(attempt(entry, a, b));
  return record(now.ending == RETURNED ? after.x[RESULT] : 0);
}

u32 run_handler(void *entry, u32 words) {
  misalignment = words;
  judge(attempt(entry, words, 0));
  misalignment = 0;
  return record(0);
}

int left_registers_clean(void) {
  EACH_REGISTER(n, SCRATCH & ~RESERVED & ~(1u << RESULT))
    if (after.x[n] && after.x[n] != before.x[n]) return 0;
  return 1;
}

static int is_secret(u32 number) { return (number ^ SECRET) < 256; }

int left_no_secret(void) {
  for (u32 *at = memory.stack; at < stack_end; at++)
    if (is_secret(*at)) return 0;
  return !now.exposed_secret;
}

int left_return_address(void) {
  for (word *at = (word *)memory.stack; at < (word *)stack_end; at++)
    if (*at == (word)entered) return 1;
  return 0;
}

int saw_tampering(void) { return witness == MARK + 1; }
u32 global_register_value(void) { return after.x[GLOBAL]; }

int stops_at_guard(void *entry) {
  set_untouched(memory.beyond, memory.guard);
  return attempt(entry, 1, 2) == CRASHED && all_untouched(memory.beyond, memory.guard);
}

u32 on_storage(u32 (*function)(void *, void *, u32, u32), u32 a, u32 b) {
  static u8 *page;
  if (!page) page = map_page();
  memset(page, 0, 16);
  u32 hash = function(page, page, a, b);
  for (int i = 0; i < 16; i++) hash = hash * 33 + page[i];
  return hash;
}

void inspect(void) {
  now.was_misaligned |= seen.x[STACK_POINTER] % STACK_ALIGNMENT;
  EACH_REGISTER(n, SAVED | SCRATCH) now.exposed_canary |= seen.x[n] == __stack_chk_guard;
  /* Any large callee would leave these on the stack. */
  EACH_REGISTER(n, SAVED) now.exposed_secret |= is_secret(seen.x[n]);
}

u32 opaque_body(u32 number) { return inspect(), record(number); }
u32 next_secret_body(void) { return inspect(), SECRET + now.secrets++ % 256; }
u32 marked_value_body(void) { return inspect(), MARK; }

u32 bump_global_body(u32 number) {
  inspect();
  global_register += number | 1;
  return record(global_register);
}

u32 fill_body(void *buffer, u32 bytes, u32 seed) {
  inspect();
  for (u32 i = 0; i < bytes; i++) ((u8 *)buffer)[i] = record(seed);
  return 0;
}

static void change_marked_values(void) {
  for (u32 *at = memory.stack; at < stack_end; at++) *at += *at == MARK;
}

u32 tamper_body(void) { return inspect(), change_marked_values(), 0; }

u32 smash_canary_body(void *above) {
  inspect();
  for (word *at = (word *)((word)above & -sizeof(word)); at < (word *)now.top; at++)
    *at += *at == __stack_chk_guard;
  return 0;
}

u32 note_callers_body(u32 number) {
  inspect();
  callers[0] = seen.x[LINK];
  word frame = seen.x[FRAME_POINTER];
  for (u32 depth = 1; depth < COUNT(callers); depth++) {
    if (frame < seen.x[STACK_POINTER] || frame > (word)now.top || frame % sizeof(word)) break;
    word *pair = (word *)frame + FRAME_RECORD;
    frame = pair[0], callers[depth] = pair[1];
  }
  return record(number);
}

void arm(struct registers *context) {
  now.is_armed = 1, now.interrupt_context = context;
  set_accessible(trigger, PAGE, 0);
}

void on_fault(int signal) {
  if (!now.is_running) quit(3);
  if (signal != SIGSEGV || !now.is_armed) end(CRASHED);
  now.is_armed = 0;
  set_accessible(trigger, PAGE, 1);
  if (now.interrupt_context) jump_back(now.interrupt_context);
  change_marked_values();
  mailbox = mailbox * 3 + 1;
  volatile_mailbox = volatile_mailbox * 3 + 1;
}

int main(void) {
  mark(&poison, 0xdead0000);
  set_accessible(memory.guard, sizeof memory.guard, 0);
  catch_faults(take_signal);
  drive();
  quit(0);
}
