// Throws through frames that hold values in saved registers, destroy objects and throw again.
#include <cstdio>

#define NOINLINE __attribute__((noinline))

static unsigned checksum = 1;
static volatile int seeds[8] = {3, 5, 7, 11, 13, 17, 19, 23};

static void mix(long value) { checksum = checksum * 31 + static_cast<unsigned>(value); }

struct Guard {
    long value;
    NOINLINE ~Guard() { mix(value); }
};

struct Failure {
    long code;
};

NOINLINE long leaf(long n) {
    if (n % 7 == 3) throw Failure{n};
    if (n % 11 == 5) throw static_cast<int>(n);
    return n * n + 1;
}

// No handler and no cleanup: only its unwind directives lead through it.
NOINLINE long plain(long n) {
    long a = seeds[0] * n, b = seeds[1] + n, c = seeds[2] ^ n, d = seeds[3] - n, sum = 0;
    double scale = seeds[4] * 0.5;
    if (n % 5 == 0) return a + b;
    for (int i = 0; i < 3; i++) sum += leaf(n + i) * a + b * i + (c ^ sum) - d;
    return sum + static_cast<long>(scale * n);
}

NOINLINE long with_cleanup(long n, int depth) {
    Guard outer{n * seeds[5]};
    long table[40];
    for (int i = 0; i < 40; i++) table[i] = n + i * depth;
    long result = depth ? with_cleanup(table[seeds[0]], depth - 1) : plain(n);
    Guard inner{result + table[seeds[6]]};
    return plain(result & 0xff) & 0xffff;
}

NOINLINE long rethrowing(long n) {
    long kept = seeds[7] * n;
    try {
        return with_cleanup(n, n % 3);
    } catch (const Failure &failure) {
        mix(kept + failure.code);
        if (failure.code & 1) throw;
        return -kept;
    }
}

int main() {
    long a = seeds[0], b = seeds[1], c = seeds[2], d = seeds[3];
    double e = seeds[4];
    int returned = 0, failures = 0, numbers = 0;
    for (long n = 0; n < 200; n++) {
        try {
            a += rethrowing(n);
            returned++;
        } catch (const Failure &failure) {
            b += failure.code + a;
            failures++;
        } catch (int number) {
            c ^= number + b;
            numbers++;
        }
        d += a ^ b ^ c;
        e += n * 0.25;
    }
    mix(a), mix(b), mix(c), mix(d), mix(static_cast<long>(e));
    std::printf("%d returned, %d failures, %d numbers, checksum %08x\n", returned, failures, numbers,
                checksum);
    return !(returned && failures && numbers);
}
