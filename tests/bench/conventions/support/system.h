/* The little that the programs need of Linux. */
enum { SIGSEGV = 11, PAGE = 4096 };

void print(const char *);
void print_hex(u32);
NORETURN void quit(int status);
void set_accessible(volatile void *pages, word bytes, int is_accessible);
void *map_page(void);
/* The handler has a stack of its own, and need not return. */
void catch_faults(void (*handler)(int));
void *memset(void *, int, word);
void *memcpy(void *, const void *, word);
void *memmove(void *, const void *, word);
