/* For each pass on nests, a kernel that it serves. `gains` builds this with -DKERNEL=NAME. */
#include "nests.h"

#define APART __attribute__((noipa))
enum { SIDE = 64, ALL = SIDE * SIDE };

static union { s32 words[ALL]; s16 halves[2 * ALL]; u8 bytes[4 * ALL]; } a, b, c, d;

APART void accumulate(s32 *total, const s32 *in, int n) {
    for (int i = 0; i < n; i++)
        *total += in[i] * in[i + 1];
}

APART void offset_rows(int rows, int columns, s32 out[rows][columns], s32 in[rows][columns]) {
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < columns; j++)
            out[i][j] = in[i][j] + 5;
}

APART s32 sum_by_columns(const s32 *in, int rows, int columns) {
    s32 sum = 0;
    for (int j = 0; j < columns; j++)
        for (int i = 0; i < rows; i++)
            sum += in[i * columns + j];
    return sum;
}

APART s32 sum_with_transposed(const s32 *first, const s32 *second, int n) {
    s32 sum = 0;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            sum += first[i * n + j] ^ second[j * n + i];
    return sum;
}

APART s32 sum_and_squares(const s32 *in, int n) {
    s32 sum = 0, squares = 0;
    for (int i = 0; i < n; i++)
        sum += in[i];
    for (int i = 0; i < n; i++)
        squares += in[i] * in[i];
    return sum ^ squares;
}

APART s32 hash_and_brighten(u8 *out, const u8 *in, const s32 *table, int n) {
    s32 hash = 1;
    for (int i = 0; i < n; i++) {
        out[i] = in[i] > 246 ? 255 : in[i] + 9;
        u32 word = table[i];
#pragma GCC unroll 6
        for (int round = 0; round < 6; round++)
            hash = (hash ^ word) * 0x9e3779b1, hash ^= (u32)hash >> 13, word += hash;
    }
    return hash;
}

APART void products(s32 *out, const s32 *first, const s32 *second, int n) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            s32 sum = 0;
            for (int k = 0; k < n; k++)
                sum += first[i * n + k] * second[k * n + j];
            out[i * n + j] = sum;
        }
}

APART void brighten(u8 *out, const u8 *in, int n) {
    for (int i = 0; i < n; i++)
        out[i] = least(in[i] + 40, 255);
}

APART void differences(s32 *out, const s32 *first, const s32 *second, int n) {
    for (int i = 0; i < n; i++)
        out[i] = first[i] - second[i];
}

APART s32 count_steps(const s32 *in, int n) {
    s32 level = 0, steps = 0;
    for (int i = 0; i < n; i++)
        if (in[i] * 77777 > level)
            steps += level + 5, level ^= steps;
    return steps;
}

APART s32 windows(const s32 *in, int side, int size, int stride) {
    s32 sum = 0;
    for (int y = 0; y < side; y++)
        for (int x = 0; x < side; x++)
            for (int i = 0; i < size; i++)
                for (int j = 0; j < size; j++)
                    sum = sum * 3 + in[(y + i) * stride + x + j];
    return sum;
}

#define VERSION windows(a.words, 20, 3, SIDE)
#define SCALAR_REPLACEMENT accumulate(b.words, a.words, ALL - 1), 0
#define COLLAPSE offset_rows(ALL / 3, 3, (void *)b.words, (void *)a.words), 0
#define INTERCHANGE sum_by_columns(a.words, SIDE, SIDE)
#define TILE sum_with_transposed(a.words, b.words + 8, SIDE - 4)
#define FUSE sum_and_squares(a.words, ALL)
#define FISSION hash_and_brighten(b.bytes, a.bytes, c.words, ALL)
#define JAM products(c.words, a.words, b.words, 24), 0
#define VECTORIZE brighten(b.bytes, a.bytes, 2 * ALL), 0
#define GROUP_LOADS differences(c.words, a.words, b.words, ALL), 0
#define PIPELINE_BRANCHES count_steps(a.words, ALL)
#define HARDWARE_LOOPS JAM

int printf(const char *, ...);
/* Its address is the number, so that one object serves for both links. */
extern char rounds[];

int main(void) {
    u32 state = 1, hash = 0;
    for (int i = 0; i < ALL; i++)
        a.words[i] = state = state * 69069 + 1, b.words[i] = c.words[i] = state >> 7;
    for (int round = 0; round < (int)rounds; round++)
        hash += (KERNEL);
    for (int i = 0; i < ALL; i++)
        hash = hash * 31 + (b.words[i] ^ c.words[i] ^ d.words[i]);
    printf("%08x\n", hash);
    return 0;
}
