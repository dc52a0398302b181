/* Calls each idiom on edges and random numbers. `IDIOMS` lists them, and the test defines it. */
#include <stdint.h>

typedef uint32_t Idiom(uint32_t, uint32_t, uint32_t, uint32_t *, int);
Idiom IDIOMS;
static Idiom *const idioms[] = {IDIOMS};
static const int32_t edges[] = {0, 1, -1, 9, 127, 128, 255, 256, -1000, 32767, -32768, 50001, INT32_MAX, INT32_MIN};
static uint32_t state = 1;

static uint32_t any(void) {
    state = state * 1664525 + 1013904223;
    uint32_t choice = state >> 27;
    state = state * 1664525 + 1013904223;
    return choice < sizeof edges / sizeof *edges ? (uint32_t)edges[choice] : state ^ state >> 13;
}

unsigned kernel(void) {
    uint32_t sum = 0, words[16];
    for (unsigned idiom = 0; idiom < sizeof idioms / sizeof *idioms; idiom++)
        for (int row = 0; row < 200; row++) {
            for (int i = 0; i < 16; i++) words[i] = any();
            sum = sum * 33 + idioms[idiom](words[13], words[14], words[15], words, row % 8);
            for (int i = 0; i < 16; i++) sum = sum * 33 + words[i];
        }
    return sum;
}
