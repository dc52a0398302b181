/* Each function should gain the instruction of kestrel.td that its name starts with. All take the
   same arguments, so that one driver can call them. */
#include <stdint.h>

#define IDIOM(name) uint32_t name(uint32_t a, uint32_t b, uint32_t c, uint32_t *p, int n)
#define BYTE(x, k) (int)((x) >> 8 * (k) & 255)

IDIOM(popcount_masks) {
    a -= a >> 1 & 0x55555555;
    a = (a & 0x33333333) + (a >> 2 & 0x33333333);
    a = (a + (a >> 4)) & 0x0f0f0f0f;
    a += a >> 8;
    return (a + (a >> 16)) & 63;
}

IDIOM(popcount_table) {
    static const uint8_t ones[16] = {0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4};
    a &= 255;
    return ones[a & 15] + ones[a >> 4];
}

IDIOM(mirror_masks) {
    a = (a >> 1 & 0x55555555) | (a & 0x55555555) << 1;
    a = (a >> 2 & 0x33333333) | (a & 0x33333333) << 2;
    a = (a >> 4 & 0x0f0f0f0f) | (a & 0x0f0f0f0f) << 4;
    a = (a >> 8 & 0x00ff00ff) | (a & 0x00ff00ff) << 8;
    return a >> 16 | a << 16;
}

IDIOM(swap_masks) { return (a >> 8 & 0x00ff00ff) | (a << 8 & 0xff00ff00); }

IDIOM(hex_table) { return "0123456789abcdef"[a & 15]; }

IDIOM(hex_branch) {
    a &= 15;
    return a < 10 ? '0' + a : 'a' + a - 10;
}

IDIOM(double_constant) { return (uint8_t)(a << 1 ^ (a & 0x80 ? 0x1b : 0)); }

IDIOM(double_product) { return (uint8_t)(a << 1 ^ (a >> 7 & 1) * 0x1b); }

IDIOM(funnel_wide) { return ((uint64_t)a << 32 | b) >> 11; }

IDIOM(funnel_rotation) { return a << 7 | a >> 25; }

IDIOM(average_wide) { return ((uint64_t)a + b + 1) >> 1; }

IDIOM(average_trick) { return (a | b) - ((a ^ b) >> 1); }

IDIOM(average_bytes) { return (BYTE(a, 0) + BYTE(b, 3) + 1) / 2; }

IDIOM(distance_branch) { return a > b ? a - b : b - a; }

IDIOM(distance_bytes) {
    int d = ((uint8_t *)p)[0] - ((uint8_t *)p)[1];
    return d < 0 ? -d : d;
}

IDIOM(subsat_branch) { return a > b ? a - b : 0; }

IDIOM(subsat_loop) {
    for (int i = 0; i < n; i++)
        if (p[i] < b) p[i] = 0;
        else p[i] -= b;
    return 0;
}

IDIOM(addbyte_stored) {
    uint8_t *bytes = (uint8_t *)p;
    for (int i = 0; i < n; i++) {
        int sum = bytes[i] + bytes[i + 8];
        bytes[i] = sum > 255 ? 255 : sum;
    }
    return 0;
}

IDIOM(sad_packed) {
#define DISTANCE(k) __builtin_abs(BYTE(a, k) - BYTE(b, k))
    return c + DISTANCE(0) + DISTANCE(1) + DISTANCE(2) + DISTANCE(3);
}

IDIOM(clamp_variables) { return (int)a < (int)b ? b : (int)a > (int)c ? c : a; }

IDIOM(clamp_constants) {
    for (int i = 0; i < n; i++) {
        int x = p[i];
        p[i] = x < -1000 ? -1000 : x > 50000 ? 50000 : x;
    }
    return 0;
}

IDIOM(mulq15_halves) { return ((int16_t)a * (int16_t)b + (1 << 14)) >> 15; }

IDIOM(mulq15_loop) {
    int16_t *halves = (int16_t *)p;
    for (int i = 0; i < n; i++)
        halves[i] = (halves[i] * (int16_t)b + (1 << 14)) >> 15;
    return 0;
}

IDIOM(mulq31_wide) { return (int64_t)(int32_t)a * (int32_t)b >> 31; }

IDIOM(carry_wide) {
    uint64_t sum = (uint64_t)a + b;
    *p = sum;
    return sum >> 32;
}

IDIOM(sort_swap) {
    int x = p[0], y = p[1];
    p[0] = x < y ? x : y;
    p[1] = x < y ? y : x;
    return 0;
}

IDIOM(wide_product) {
    int64_t product = (int64_t)(int32_t)a * (int32_t)b;
    p[0] = product;
    p[1] = product >> 32;
    return 0;
}

IDIOM(loadxor_offsets) { return a ^ p[3] ^ p[5]; }

IDIOM(storesat_pixel) {
    int x = a - b;
    *(uint8_t *)p = x < 0 ? 0 : x > 255 ? 255 : x;
    return 0;
}

IDIOM(mac_wide) {
    int64_t sum = 0;
    for (int i = 0; i < n; i++)
        sum += (int64_t)(int32_t)p[i] * (int32_t)p[i + 4];
    return sum >> 20;
}

IDIOM(mac_narrow) {
    for (int i = 0; i < n; i++)
        c += p[i] * p[i + b % 8];
    return c;
}

IDIOM(popcount_product) {
    a -= a >> 1 & 0x55555555;
    a = (a & 0x33333333) + (a >> 2 & 0x33333333);
    return ((a + (a >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
}

IDIOM(parity_folds) {
    a ^= a >> 16;
    a ^= a >> 8;
    a ^= a >> 4;
    a ^= a >> 2;
    return (a ^ a >> 1) & 1;
}

IDIOM(zeros_branches) {
#define HALVE(k) if (!(a >> (32 - k))) count += k, a <<= k
    int count = 0;
    if (!a) return 32;
    HALVE(16); HALVE(8); HALVE(4); HALVE(2); HALVE(1);
    return count;
}

IDIOM(median_branches) {
    int x = a, y = b, z = c;
    if (x > y) return y > z ? y : x > z ? z : x;
    return x > z ? x : y > z ? z : y;
}
