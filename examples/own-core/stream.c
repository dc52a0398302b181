/* Makes 16 KiB of ChaCha20's key stream, and prints a checksum of it. */
#include <stdint.h>
#include <stdio.h>

#define STEP(a, b, d, by) (x[a] += x[b], x[d] ^= x[a], x[d] = x[d] << by | x[d] >> (32 - by))
#define QUARTER(a, b, c, d) (STEP(a, b, d, 16), STEP(c, d, b, 12), STEP(a, b, d, 8), STEP(c, d, b, 7))

void block(uint32_t out[16], const uint32_t state[16]) {
    uint32_t x[16];
    for (int i = 0; i < 16; i++)
        x[i] = state[i];
    for (int round = 0; round < 20; round += 2) {
        QUARTER(0, 4, 8, 12), QUARTER(1, 5, 9, 13), QUARTER(2, 6, 10, 14), QUARTER(3, 7, 11, 15);
        QUARTER(0, 5, 10, 15), QUARTER(1, 6, 11, 12), QUARTER(2, 7, 8, 13), QUARTER(3, 4, 9, 14);
    }
    for (int i = 0; i < 16; i++)
        out[i] = x[i] + state[i];
}

int main(void) {
    uint32_t state[16] = {0x61707865, 0x3320646e, 0x79622d32, 0x6b206574, 1, 2, 3}, out[16], sum = 0;
    for (; state[12] < 256; state[12]++) {
        block(out, state);
        for (int i = 0; i < 16; i++)
            sum = sum * 33 ^ out[i];
    }
    printf("%08lx\n", (unsigned long)sum);
    return 0;
}
