#define ROUND(n) \
    if (state >> (n) % 23 & 1) \
        state = state * (0x9e3779b1u + 0x01020304u * (n)) + shared[(n) % 16]; \
    else \
        shared[(n) * 5 % 16] ^= state += 0x7f4a7c15u * (n);
#define FOUR(n) ROUND(n) ROUND(n + 1) ROUND(n + 2) ROUND(n + 3)
#define SIXTEEN(n) FOUR(n) FOUR(n + 4) FOUR(n + 8) FOUR(n + 12)

static const u16 weights[] = {3, 1000, 41, 65535, 9, 270, 18000, 77};
static const char *const words[] = {"one", "three", "seventeen"};

/* Its constants and its branches cannot all be near their users. */
APART unsigned long_body(unsigned state, unsigned rounds) {
    while (rounds--) {
        if (state % 5 == 0) {
            state += 0x12345677;
            continue;
        }
        SIXTEEN(1) SIXTEEN(17) SIXTEEN(33)
    }
    return state;
}

APART unsigned near_cases(unsigned choice, unsigned value) {
    switch (choice) {
    case 0: return value + 1;
    case 1: value ^= 0xdeadbeef; /* falls through */
    case 2: return value * 7;
    case 3: return opaque(value);
    case 4: return value >> 3;
    case 6: return value - weights[value % 8];
    case 7: return (u8)words[value % 3][2];
    case 8: return ~value;
    default: return 0x31415926;
    }
}

APART unsigned far_cases(unsigned state) {
    for (unsigned round = 0; round < 6; round++)
        switch ((state >> 4) % 8) {
        case 0: FOUR(2) break;
        case 1: FOUR(7) FOUR(40) continue;
        case 2: state += 77; break;
        case 3: FOUR(11) FOUR(50) break;
        case 4: state = opaque(state); break;
        case 5: FOUR(19) return state;
        case 6: state ^= 0xc001d00d; break;
        default: state = state * 9 + 16;
        }
    return state;
}

/* Unrolling this moves the code after it away from the code before it. */
APART unsigned short_skip(unsigned count, unsigned sum) {
    if (count != 0)
        for (unsigned at = 0; at < count; at++)
            sum = sum * 0x01000193 ^ shared[at % 16] ^ 0x811c9dc5;
    return sum + (unsigned)(0x0123456789abcdefull >> sum % 32);
}

unsigned subject(unsigned seed) {
    unsigned sum = near_cases(seed % 11, opaque(seed));
    return long_body(sum, seed % 3) + far_cases(sum) + short_skip(seed % 19, sum);
}
