/* The types of signature.py. make_T builds a value from a word, and fold_T reduces one to a word. */
typedef signed char s8;
typedef short s16;
typedef float f32;
typedef double f64;
typedef u32 *pointer;
typedef struct { u8 a, b, c; } bytes;
typedef struct { u32 a, b; } pair;
typedef struct { u64 a; u32 b; } padded;
typedef struct { u32 a[7]; } large;
typedef struct { u32 a; f32 b; } mixed;
typedef struct { f32 a, b; } point;
typedef struct { f64 a, b, c; } triple;

#define TYPE(T, folded, ...) \
  static inline T make_##T(u32 x) { return (T){__VA_ARGS__}; } \
  static inline u32 fold_##T(T x) { return folded; }
#define BITS(From, To, x) ((union { From from; To to; }){x}.to)

TYPE(u8, x, x)
TYPE(s8, x, x)
TYPE(u16, x, x)
TYPE(s16, x, x)
TYPE(u32, x, x)
TYPE(u64, (u32)x + (u32)(x >> 32) * 5, (u64)~x << 32 | x >> 1)
TYPE(pointer, *x, &table[x & 15])
/* Between 1 and 2, and made of bits, so that they need no library and no rounding. */
TYPE(f32, BITS(f32, u32, x), BITS(u32, f32, 0x3f800000 | x >> 9))
TYPE(f64, fold_u64(BITS(f64, u64, x)), BITS(u64, f64, 0x3ffull << 52 | (u64)x << 16))
TYPE(bytes, x.a + x.b * 3u + x.c * 5u, x, x >> 8, x >> 16)
TYPE(pair, x.a + x.b * 3, x, ~x >> 3)
TYPE(padded, fold_u64(x.a) + x.b, make_u64(x), x >> 5)
TYPE(large, x.a[0] + x.a[2] * 3 + x.a[3] * 5 + x.a[6], {x, 1, x >> 1, ~x, 4, 5, x << 2})
TYPE(mixed, x.a + fold_f32(x.b), x, make_f32(x))
TYPE(point, fold_f32(x.a) + fold_f32(x.b) * 3, make_f32(x), make_f32(~x))
TYPE(triple, fold_f64(x.a) + fold_f64(x.b) * 3 + fold_f64(x.c) * 5,
     make_f64(x), make_f64(~x), make_f64(x >> 2))
