/* First fit, from a list in the order of addresses. */
#include "kernel.h"

struct chunk {
  word bytes;
  struct chunk *next;
} __attribute__((aligned(16)));

extern char heap_start[], heap_end[];
static struct chunk *free_chunks;

static struct chunk *after(struct chunk *chunk, word bytes) {
  return (struct chunk *)((char *)chunk + bytes);
}

void init_heap(void) {
  free_chunks = (struct chunk *)heap_start;
  free_chunks->bytes = heap_end - heap_start;
  free_chunks->next = 0;
}

void *allocate(word bytes) {
  bytes = (bytes + 2 * sizeof(struct chunk) - 1) & -sizeof(struct chunk);
  word status = enter_critical();
  struct chunk **link = &free_chunks;
  while (*link && (*link)->bytes < bytes) link = &(*link)->next;
  struct chunk *chunk = *link;
  if (!chunk) panic("out of memory");
  if (chunk->bytes == bytes) {
    *link = chunk->next;
  } else {
    chunk->bytes -= bytes;
    chunk = after(chunk, chunk->bytes);
    chunk->bytes = bytes;
  }
  leave_critical(status);
  return chunk + 1;
}

static void merge_with_next(struct chunk *chunk) {
  if (after(chunk, chunk->bytes) != chunk->next) return;
  chunk->bytes += chunk->next->bytes;
  chunk->next = chunk->next->next;
}

void release(void *memory) {
  struct chunk *chunk = (struct chunk *)memory - 1, *before = 0, **link = &free_chunks;
  word status = enter_critical();
  for (; *link && *link < chunk; link = &before->next) before = *link;
  chunk->next = *link;
  *link = chunk;
  merge_with_next(chunk);
  if (before) merge_with_next(before);
  leave_critical(status);
}

word free_bytes(void) {
  word total = 0, status = enter_critical();
  for (struct chunk *chunk = free_chunks; chunk; chunk = chunk->next) total += chunk->bytes;
  leave_critical(status);
  return total;
}
