/* What rest.c may use to run the file under test, and to say what it saw. */
#include "subject.h"

/* Each prints one observation; observations.py says how it is judged. */
void value(const char *kind, u32);
void promise(const char *kind, int holds);
void protection(const char *kind, int holds);
void place(const char *kind, word address);
void begin(const char *feature);

enum ending { RETURNED, ESCAPED, SMASHED, CRASHED };

/* Calls `u32 entry(u32, u32)` on a clean stack, with a mark in every register. */
enum ending attempt(void *entry, u32 a, u32 b);
/* The same, but checks the convention. Returns a hash of the result and the side effects. */
u32 run(void *entry, u32 a, u32 b);
/* The same for a `void entry(void)`, with the stack this many words off its alignment. */
u32 run_handler(void *entry, u32 words);

/* About the last run. */
int kept_registers(u32 mask);
int kept_vectors(u32 mask);
int left_registers_clean(void);
int left_no_secret(void);
int left_return_address(void);
int saw_tampering(void);
u32 global_register_value(void);
/* The return address that `note_callers` had, and then those in the chain of frames. */
extern word callers[8];

/* Whether a frame too large for the stack stops at the guard, with nothing stored beyond. */
int stops_at_guard(void *entry);

/* The body of each probe starts with this. */
void inspect(void);
/* Adds to the side effects of the run. */
u32 record(u32);
/* Passes zeroed memory with no declared type as both pointers. Hashes that and the result. */
u32 on_storage(u32 (*function)(void *, void *, u32, u32), u32 a, u32 b);

/* Defined by rest.c. */
void drive(void);
extern const int has_global_register, hides_canary;
