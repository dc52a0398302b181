// Exceptions pass through frames that hold integers, doubles and an array.
#include <cstdio>

#define APART __attribute__((noinline))

struct Guard {
    int id;
    ~Guard() { std::printf("~%d\n", id); }
};

APART int thrower(int n) {
    if (n % 7 == 3)
        throw n;
    return n * 3;
}

APART int with_array(int n, int a, int b) {
    int k[5];
    for (int i = 0; i < 5; i++)
        k[i] = thrower(n + i) * a + b;
    return k[n % 5] + a * b;
}

APART double with_doubles(int n, double x) {
    double y = x * 3, z = x + n;
    y += with_array(n, 2, 3);
    return y * z + thrower(n + 1) + x;
}

APART int with_guard(int n) {
    Guard guard{n};
    return (int)with_doubles(n, n * 0.5);
}

int main() {
    long a = 1, b = 2, c = 3;
    double d = 1.5;
    for (int i = 0; i < 14; i++) {
        try {
            a += with_guard(i);
            b ^= a;
        } catch (int n) {
            c += (a ^ b) + n;
            d *= 1.25;
        }
    }
    std::printf("%ld %ld %ld %g\n", a, b, c, d);
}
