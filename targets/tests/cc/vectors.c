// Loops that clang vectorizes, and intrinsics for what it does not. `main` prints a checksum of each.

#include <riscv_vector.h>
#include <stdint.h>
#include <stdio.h>

#define KERNEL __attribute__((noinline))
enum { COUNT = 301 };

KERNEL void scale_and_add(float *restrict to, const float *from, float factor, int n) {
    for (int i = 0; i < n; i++) to[i] += factor * from[i];
}

KERNEL int64_t widening_dot(const int16_t *a, const int16_t *b, int n) {
    int64_t sum = 0;
    for (int i = 0; i < n; i++) sum += a[i] * b[i];
    return sum;
}

// The pointers may overlap, so there is a check and a scalar loop too.
KERNEL void masked_update(int *to, const int *from, int limit, int n) {
    for (int i = 0; i < n; i++)
        if (from[i] > limit) to[i] = from[i] / 7 + limit;
}

KERNEL void gather(int *restrict to, const int *table, const uint8_t *places, int n) {
    for (int i = 0; i < n; i++) to[i] ^= table[places[i]];
}

KERNEL void to_grey(uint8_t *restrict grey, const uint8_t *colours, int n) {
    for (int i = 0; i < n; i++)
        grey[i] = (77 * colours[3 * i] + 150 * colours[3 * i + 1] + 29 * colours[3 * i + 2]) >> 8;
}

KERNEL void multiply(int *restrict c, const int *a, const int *b, int n) {
    for (int i = 0; i < n; i++)
        for (int k = 0; k < n; k++)
            for (int j = 0; j < n; j++) c[i * n + j] += a[i * n + k] * b[k * n + j];
}

// Vectors write a local array, and scalars change and read it between them.
KERNEL int through_the_frame(const int *from, int at) {
    int local[64];
    for (int i = 0; i < 64; i++) local[i] = from[i] * 3;
    local[5] = local[9] + at;
    local[at & 63] = 1;
    int sum = local[2];
    for (int i = 0; i < 64; i++) sum += local[i] ^ i;
    return sum;
}

KERNEL long many(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j,
                 long k, long l, long m, long n) {
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j + 11 * k +
           12 * l + 13 * m + 14 * n;
}

// A vector store may lay out the arguments that go on the stack.
KERNEL long passes_on_the_stack(const long *p, long x) {
    return many(x, 1, 2, 3, 4, 5, 6, 7, p[0], p[1], p[2], p[3], p[4], p[5]) + x;
}

KERNEL size_t length(const char *text) {
    const uint8_t *at = (const uint8_t *)text;
    for (size_t vl;; at += vl) {
        vuint8m4_t bytes = __riscv_vle8ff_v_u8m4(at, &vl, __riscv_vsetvlmax_e8m4());
        long first = __riscv_vfirst(__riscv_vmseq(bytes, 0, vl), vl);
        if (first >= 0) return at + first - (const uint8_t *)text;
    }
}

// The last strip is short, and must leave the tail of the sums as it is.
KERNEL int rounded_sum(const int *from, size_t n) {
    size_t longest = __riscv_vsetvlmax_e32m8();
    vint32m8_t sums = __riscv_vmv_v_x_i32m8(0, longest);
    for (size_t vl; n > 0; n -= vl, from += vl) {
        vl = __riscv_vsetvl_e32m8(n);
        vint32m8_t values = __riscv_vle32_v_i32m8(from, vl);
        vint32m8_t down = __riscv_vssra(values, 3, __RISCV_VXRM_RDN, vl);
        vint32m8_t nearest = __riscv_vssra(values, 2, __RISCV_VXRM_RNU, vl);
        sums = __riscv_vadd_tu(sums, sums, __riscv_vsadd(down, nearest, vl), vl);
    }
    return __riscv_vmv_x(__riscv_vredsum(sums, __riscv_vmv_s_x_i32m1(0, 1), longest));
}

KERNEL void show(const void *start, size_t bytes) {
    uint32_t hash = 0;
    for (size_t i = 0; i < bytes; i++) hash = (hash << 5 | hash >> 27) + ((const uint8_t *)start)[i];
    printf("%08x\n", hash);
}

int numbers[COUNT], others[COUNT];
float reals[COUNT], sums[COUNT];
int16_t halves[2 * COUNT];
uint8_t bytes[3 * COUNT], grey[COUNT];
long longs[6] = {11, -22, 33, 44, -55, 66};

KERNEL void fill(void) {
    uint32_t seed = 1;
    for (int i = 0; i < 3 * COUNT; i++) {
        seed = seed * 1664525 + 1013904223;
        bytes[i] = seed >> 24 | 1;
        halves[i % (2 * COUNT)] = seed >> 13;
        reals[i % COUNT] = numbers[i % COUNT] = (int)seed >> 20;
    }
}

int main(void) {
    fill();
    for (int n = 0; n < COUNT; n += 1 + n / 2) {
        scale_and_add(sums, reals, 0.25f, n);
        masked_update(others, numbers, n, n);
        masked_update(others + 1, others, -n, n);
        gather(others, numbers, bytes, n);
        to_grey(grey, bytes, n);
        multiply(others, numbers, numbers + 9, n % 17);
        show(sums, sizeof sums);
        show(others, sizeof others);
        show(grey, sizeof grey);
        bytes[2 * n] = 0;
        printf("%ld %d %ld %zu %d\n", widening_dot(halves, halves + n, n), through_the_frame(numbers, n),
               passes_on_the_stack(longs, n), length((char *)bytes), rounded_sum(numbers, n));
        bytes[2 * n] = 1;
    }
}
