#include <unwind.h>

/* Where `subject` returns to. Some instruction sets keep a mode in the lowest bit. */
static unsigned long goal;
static unsigned depth;

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *found) {
    *(unsigned *)found |= (_Unwind_GetIP(context) | 1) == (goal | 1);
    return *(unsigned *)found || ++depth > 40 ? _URC_END_OF_STACK : _URC_NO_REASON;
}

APART unsigned reaches_caller(void) {
    unsigned found = depth = 0;
    _Unwind_Backtrace(visit, &found);
    return found;
}

APART unsigned small_frame(unsigned seed) {
    if (seed % 3 == 0)
        return seed;
    return opaque(seed) + reaches_caller() * 1000;
}

APART unsigned large_frame(unsigned seed) {
    unsigned table[40] = {seed}, first = opaque(seed), second = opaque(first), third = first * second;
    for (unsigned at = 1; at < 9; at++)
        table[at * 4] = small_frame(first + at) + (third ^= second += at);
    scramble(table, 8);
    return table[seed % 40] + table[4] + table[8] + first + second + third;
}

unsigned subject(unsigned seed) {
    goal = (unsigned long)__builtin_return_address(0);
    return large_frame(seed) + reaches_caller();
}
