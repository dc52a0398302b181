/* Semaphores and message queues. Nothing here is volatile: only critical sections order the accesses. */
#include "kernel.h"

void take(struct semaphore *semaphore) {
  word status = enter_critical();
  while (!semaphore->count) wait_on(&semaphore->waiting);
  semaphore->count--;
  leave_critical(status);
}

void give(struct semaphore *semaphore) {
  word status = enter_critical();
  semaphore->count++;
  wake_one(&semaphore->waiting);
  leave_critical(status);
}

void send(struct queue *queue, void *item) {
  take(&queue->room);
  word status = enter_critical();
  queue->items[queue->tail++ % QUEUE_LENGTH] = item;
  leave_critical(status);
  give(&queue->filled);
}

void *receive(struct queue *queue) {
  take(&queue->filled);
  word status = enter_critical();
  void *item = queue->items[queue->head++ % QUEUE_LENGTH];
  leave_critical(status);
  give(&queue->room);
  return item;
}
