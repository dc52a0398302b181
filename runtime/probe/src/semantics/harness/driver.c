/* Says where the cases lie, runs each trial, and prints the bytes of the state that it changed. */
#include <stdio.h>
#include <string.h>

typedef void (*stub)(unsigned char *);

extern const stub tdopt_stubs[];
extern const char *const tdopt_places[];
extern const unsigned tdopt_place_count, tdopt_state_bytes, tdopt_trial_count, tdopt_cases[];
extern const unsigned char tdopt_trials[];
extern unsigned char tdopt_state[];

int main(void) {
    printf("@ %lx", (unsigned long)tdopt_stubs[0]);
    for (unsigned at = 0; at < tdopt_place_count; at++)
        printf(" %lx", (unsigned long)tdopt_places[at]);
    puts(" ;");
    for (unsigned trial = 0; trial < tdopt_trial_count; trial++) {
        const unsigned char *before = tdopt_trials + trial * tdopt_state_bytes;
        fflush(stdout);
        memcpy(tdopt_state, before, tdopt_state_bytes);
        tdopt_stubs[tdopt_cases[trial]](tdopt_state);
        putchar('@');
        for (unsigned at = 0; at < tdopt_state_bytes; at++)
            if (tdopt_state[at] != before[at])
                printf(" %x", at << 8 | tdopt_state[at]);
        puts(" ;");
    }
    return 0;
}
