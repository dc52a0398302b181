#include <stdio.h>

unsigned shared[16];

unsigned opaque(unsigned value) { return (value ^ value >> 13) * 2654435761u + shared[value % 16]++; }

unsigned four(unsigned first, unsigned second, unsigned third, unsigned fourth) {
    first = opaque(first), second += first, third ^= second, fourth -= third;
    return first + second + third + fourth;
}

unsigned eleven(unsigned n1, u8 n2, u64 n3, unsigned n4, short n5, unsigned n6, unsigned n7, u64 n8,
                unsigned n9, unsigned n10, unsigned n11) {
    n11 += n10 * 3, n9 ^= n11;
    return four(n1 + n2, (unsigned)(n3 >> 7) + n4, n5 + n6 * 5 + n7, (unsigned)(n8 >> 19) + n9);
}

unsigned listed(unsigned count, ...) {
    unsigned sum = 0;
    va_list rest;
    va_start(rest, count);
    while (count--)
        sum = sum * 33 + va_arg(rest, unsigned);
    va_end(rest);
    return sum;
}

unsigned by_value(unsigned sum, struct record record) {
    for (int at = 0; at < 7; at++)
        sum += record.fields[at] *= sum | 1;
    return sum;
}

void scramble(void *bytes, unsigned count) {
    for (u8 *byte = bytes; count--; byte++)
        *byte = (u8)opaque(*byte + count);
}

int main(void) {
    for (unsigned round = 0; round < 48; round++) {
        unsigned result = subject(round < 24 ? round : opaque(round));
        for (int at = 0; at < 16; at++)
            result = result * 31 + shared[at];
        printf("@ %x ;\n", result);
    }
    return 0;
}
