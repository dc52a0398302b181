static unsigned counter, history[8];

/* More values than registers live across calls, so some lie where a callee might write. */
APART unsigned crowded(unsigned seed) {
    unsigned n1 = opaque(seed), n2 = opaque(n1), n3 = opaque(n2), n4 = opaque(n3), n5 = opaque(n4);
    unsigned n6 = n1 * n2, n7 = n2 * n3, n8 = n3 * n4, n9 = n4 * n5, n10 = n5 * n1, n11 = n1 * n3;
    unsigned n12 = n2 * n4, n13 = n3 * n5, n14 = n4 * n1, n15 = n5 * n2;
    for (unsigned round = seed % 3 + 1; round; round--) {
        n1 += four(n2, n3, n4, n5), n2 ^= n6 + n7, n3 += n8 ^ n9, n4 ^= n10 + n11, n5 += n12 ^ n13;
        n6 += four(n14, n15, n1, n2), n7 += n3, n8 ^= n4, n9 += n5, n10 ^= n6, n11 += n7;
        n12 ^= n8, n13 += n9, n14 ^= n10, n15 += n11;
    }
    return n1 + n2 + n3 + n4 + n5 + n6 + n7 + n8 + n9 + n10 + n11 + n12 + n13 + n14 + n15;
}

APART unsigned passes_many(unsigned seed, u64 wide) {
    return eleven(seed, (u8)seed, wide, seed + 1, (short)seed, 5, seed * 3, ~wide, 9, counter, seed >> 2) +
           listed(7, seed, 2u, seed ^ 3, 4u, counter, 6u, seed * 7);
}

APART unsigned takes_many(unsigned n1, unsigned n2, unsigned n3, unsigned n4, unsigned n5, unsigned n6,
                          unsigned n7, unsigned n8, unsigned n9, unsigned n10) {
    scramble(&n2, sizeof n2);
    return n1 + n2 * n10 + n3 - n4 + (n5 ^ n9) + n6 * n7 + n8;
}

APART unsigned takes_list(unsigned count, ...) {
    va_list rest;
    va_start(rest, count);
    unsigned sum = (unsigned)(va_arg(rest, u64) >> 9);
    while (count--)
        sum = opaque(sum) + va_arg(rest, unsigned);
    va_end(rest);
    return sum;
}

APART struct record makes_record(unsigned seed) {
    struct record record;
    for (unsigned at = 0; at < 7; at++)
        record.fields[at] = seed * at + history[at];
    return record;
}

APART unsigned grows_frame(unsigned count) {
    u8 bytes[count % 40 + 1];
    for (unsigned at = 0; at < sizeof bytes; at++)
        bytes[at] = (u8)(at * count);
    scramble(bytes, sizeof bytes);
    return four(bytes[0], bytes[sizeof bytes / 2], count, 1) + bytes[sizeof bytes - 1];
}

static APART unsigned recurses(unsigned depth) {
    history[depth % 8] += counter++;
    return depth < 2 ? depth : recurses(depth - 1) * 3 + recurses(depth - 2);
}

APART unsigned leaves_early(unsigned seed) {
    if (seed & 1)
        return seed + counter;
    return seed & 2 ? opaque(seed + 1) : opaque(seed) + shared[3];
}

unsigned (*const choices[])(unsigned) = {opaque, crowded, grows_frame, leaves_early};

unsigned subject(unsigned seed) {
    unsigned sum = choices[seed % 4](seed) + counter;
    sum += passes_many(sum, (u64)seed * sum) + recurses(seed % 7);
    sum += takes_many(seed, sum, 3, 4, counter, 6, 7, seed + sum, 9, history[1]);
    sum += takes_list(5, (u64)sum << 11, 1u, seed, 3u, sum, 5u);
    return by_value(sum, makes_record(seed)) + crowded(sum) + leaves_early(sum);
}
