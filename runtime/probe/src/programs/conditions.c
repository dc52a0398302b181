APART int clamp(int value, int low, int high) { return value < low ? low : value > high ? high : value; }

APART unsigned stores_if(unsigned *place, unsigned first, unsigned second) {
    if (first > second)
        place[0] = first;
    else
        place[1] = second;
    if (first & 4)
        first += place[2], second ^= 9;
    return first - second + (first == 7) + (second != 0);
}

APART unsigned loads_if(const unsigned *place, unsigned other) { return place ? *place + 1 : other * 2; }

APART unsigned common_divisor(unsigned first, unsigned second) {
    while (first != second)
        first > second ? (first -= second) : (second -= first);
    return first;
}

APART u64 carries(u64 first, u64 second, unsigned shift) {
    u64 sum = first + second, product = (u64)(unsigned)first * (unsigned)second;
    if (sum < first || (long long)product < (long long)second)
        sum -= product;
    return (sum << shift % 64 | product >> shift % 61) - (first >= second);
}

APART unsigned counts_down(const signed char *bytes, unsigned count) {
    unsigned sum = 0;
    do {
        int byte = *bytes++;
        sum += byte < 0 ? -byte : byte & 1 ? byte * 3 : 0;
    } while (--count);
    return sum;
}

/* Every result is exact, so it does not matter which operations are fused. */
APART double both_widths(float narrow, double wide, float other, double last) {
    double sum = 0;
    for (unsigned round = 0; round < 3; round++) {
        float product = narrow * other + (float)round;
        sum += product > wide ? product - last : wide + (float)(opaque(round) % 64);
        narrow += 1, wide -= other;
    }
    return sum + narrow;
}

unsigned subject(unsigned seed) {
    unsigned first = opaque(seed), second = opaque(first), sum = (unsigned)clamp((int)first >> 20, -900, 700);
    sum += stores_if(shared + seed % 8, seed & 1 ? first : seed, second >> seed % 32);
    sum += loads_if(seed & 2 ? shared : 0, first) + common_divisor(first % 90 + 1, second % 60 + 1);
    u64 wide = carries((u64)first << 32 | second, (u64)second * sum, seed);
    sum += (unsigned)(wide >> 32) + (unsigned)wide + counts_down((signed char *)shared, seed % 40 + 1);
    return sum + (unsigned)(int)both_widths(first % 32, second % 512, seed % 16, sum % 128);
}
