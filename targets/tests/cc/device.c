/* Prints each access that driver.c makes to a page. An access faults, runs alone with the page
   open, and stops at a trap planted after it. Instructions must be four bytes long. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef __riscv
#define PC(context) ((ucontext_t *)context)->uc_mcontext.__gregs[0]
#else
#define PC(context) ((ucontext_t *)context)->uc_mcontext.pc
#endif

unsigned drive(void *address, unsigned seed);

static unsigned char *page, before[64];
static uint32_t *next, saved, noise = 1;

static void plant(uint32_t word) {
    uintptr_t size = getpagesize();
    mprotect((void *)((uintptr_t)next & -size), size, PROT_READ | PROT_WRITE | PROT_EXEC);
    *next = word;
    __builtin___clear_cache((char *)next, (char *)(next + 1));
}

static void on_access(int signal, siginfo_t *info, void *context) {
    uintptr_t offset = (unsigned char *)info->si_addr - page;
    if (offset >= sizeof before)
        _exit(signal);
    mprotect(page, 1, PROT_READ | PROT_WRITE);
    for (unsigned at = 0; at < sizeof before; at++)
        page[at] = before[at] = (noise = noise * 1664525 + 1013904223) >> 24;
    printf("%u:", (unsigned)offset);
    next = (uint32_t *)PC(context) + 1;
    saved = *next;
    plant(0);
}

static void after_access(int signal) {
    plant(saved);
    for (unsigned at = 0; at < sizeof before; at++)
        if (page[at] != before[at])
            printf(" %u=%u", at, page[at]);
    printf("\n");
    mprotect(page, 1, PROT_NONE);
}

int main(void) {
    page = mmap(0, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_access, .sa_flags = SA_SIGINFO}, 0);
    signal(SIGILL, after_access);
    alarm(20);
    printf("result %u\n", drive(page, 9));
}
