/* Work whose results do not depend on the schedule, unless a critical section or a register is broken. */
#include "kernel.h"

#define ACCOUNTS 8
#define MESSAGES 150

static word accounts[ACCOUNTS], transfers, turnover;
static struct { word version, value, complement; } record = {0, 0, -1};
static struct queue mail = {.room = {QUEUE_LENGTH}};
static struct semaphore digest_lock = {1};
static word mail_sum, digest;

/* Runs at every tick. */
void check_invariants(void) {
  word total = 0;
  for (int i = 0; i < ACCOUNTS; i++) total += accounts[i];
  if (total) panic("a tick came within a critical section");
  if (record.version % 2 == 0 && record.value != ~record.complement)
    panic("a store crossed a barrier");
}

static void banker(word seed) {
  for (int i = 0; i < 3000; i++) {
    word from = next_random(&seed) % ACCOUNTS, to = next_random(&seed) % ACCOUNTS;
    word amount = next_random(&seed), status = enter_critical();
    accounts[from] -= amount;
    transfers++;
    accounts[to] += amount;
    leave_critical(status);
    atomic_add(&turnover, amount);
  }
}

static void publisher(word seed) {
  for (int i = 0; i < 4000; i++) {
    word value = next_random(&seed);
    record.version++;
    barrier();
    record.value = value;
    record.complement = ~value;
    barrier();
    record.version++;
    barrier();
  }
}

static void producer(word seed) {
  for (int i = 0; i < MESSAGES; i++) {
    word length = 1 + next_random(&seed) % 24, *message = allocate((length + 1) * sizeof(word));
    message[0] = length;
    for (word at = 1; at <= length; at++) message[at] = next_random(&seed);
    send(&mail, message);
    if (i % 16 == 0) sleep(3);
  }
}

static void consumer(word count) {
  while (count--) {
    word *message = receive(&mail), hash = 0;
    for (word at = 1; at <= message[0]; at++) hash = rotate(hash, 5) ^ message[at];
    release(message);
    atomic_add(&mail_sum, hash);
  }
}

#define MIX(a, b, c, d) \
  a += b, d = rotate(d ^ a, 16), c += d, b = rotate(b ^ c, 12), a += b, d = rotate(d ^ a, 7)

/* It holds more values than there are saved registers, across system calls and clobbers. */
static void mixer(word seed) {
  word a = seed, b = 1, c = 2, d = 3, e = 4, f = 5, g = 6, h = 7;
  word i = 8, j = 9, k = 10, l = 11, m = 12, n = 13, o = 14, p = 15;
  for (word round = 0; round < 200; round++) {
    MIX(a, e, i, m), MIX(b, f, j, n), MIX(c, g, k, o), MIX(d, h, l, p);
    h = system_call(SCRAMBLE, h, round % 31 + 1);
    MIX(a, f, k, p), MIX(b, g, l, m), MIX(c, h, i, n), MIX(d, e, j, o);
    if (round % 8) continue;
    take(&digest_lock);
    word before = digest;
    sleep(1);
    digest = before + (a ^ b ^ c ^ d ^ e ^ f ^ g ^ h) + (i ^ j ^ k ^ l ^ m ^ n ^ o ^ p);
    give(&digest_lock);
  }
}

void first_task(word unused) {
  for (word seed = 1; seed <= 2; seed++) {
    spawn(banker, seed);
    spawn(producer, seed);
    spawn(consumer, MESSAGES);
    spawn(mixer, seed);
  }
  spawn(publisher, 3);
  join_all();
  for (int i = 0; i < ACCOUNTS; i++) print_value("account", accounts[i]);
  print_value("transfers", transfers);
  print_value("turnover", turnover);
  print_value("record", record.version ^ record.value);
  print_value("mail", mail_sum);
  print_value("digest", digest);
  print_value("free", free_bytes());
  print(preemptions >= 1000 ? "preempted often\n" : "preempted too seldom\n");
  power_off();
}
