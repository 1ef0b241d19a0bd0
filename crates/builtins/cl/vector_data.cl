// `vload`, `vstore` and their forms for halves.
#include "overloads.h"

// One access of the whole vector tells the vectoriser that its elements are adjacent. Three
// elements are moved one by one, since an access of the vector would touch a fourth.
#define LOAD_WHOLE(N, space, T, p) (*(const space Loose##T##N *)(p))
#define STORE_WHOLE(N, space, T, p, v) (*(space Loose##T##N *)(p) = v)
#define LOAD_THREE(N, space, T, p) ((T##3){(p)[0], (p)[1], (p)[2]})
#define STORE_THREE(N, space, T, p, v) ((p)[0] = v.x, (p)[1] = v.y, (p)[2] = v.z)
#define EACH_ACCESS(M, ...)                                                    \
    M(2, WHOLE, __VA_ARGS__) M(3, THREE, __VA_ARGS__) M(4, WHOLE, __VA_ARGS__) \
    M(8, WHOLE, __VA_ARGS__) M(16, WHOLE, __VA_ARGS__)

#define LOOSE(N, T) typedef T##N __attribute__((aligned(sizeof(T)))) Loose##T##N;
#define LOAD(N, how, space, T)                                \
    OVERLOAD T##N vload##N(size_t offset, const space T *p) { \
        return LOAD_##how(N, space, T, p + offset * N);       \
    }
#define STORE(N, how, space, T)                                  \
    OVERLOAD void vstore##N(T##N v, size_t offset, space T *p) { \
        STORE_##how(N, space, T, p + offset * N, v);             \
    }
#define LOADS(space, T) EACH_ACCESS(LOAD, space, T)
#define STORES(space, T) EACH_ACCESS(STORE, space, T)
#define ACCESSES(T, _) \
    EACH_VECTOR_WIDTH(LOOSE, T) EACH_SPACE(LOADS, T) EACH_WRITABLE_SPACE(STORES, T)
EACH_TYPE(ACCESSES)

// The aligned forms give three elements the room of four.
#define ROOM(N) (N == 3 ? 4 : N)

#define WIDE_LOAD_HALF(N, space)                                           \
    OVERLOAD float##N vload_half##N(size_t offset, const space half *p) {  \
        return convert_float##N(vload##N(offset, p));                      \
    }                                                                      \
    OVERLOAD float##N vloada_half##N(size_t offset, const space half *p) { \
        return convert_float##N(vload##N(0, p + offset * ROOM(N)));        \
    }
#define LOAD_HALF(space, _)                                                              \
    OVERLOAD float vload_half(size_t offset, const space half *p) { return p[offset]; }  \
    OVERLOAD float vloada_half(size_t offset, const space half *p) { return p[offset]; } \
    EACH_VECTOR_WIDTH(WIDE_LOAD_HALF, space)
EACH_SPACE(LOAD_HALF)

#define WIDE_STORE_HALF(N, space, F, mode)                                      \
    OVERLOAD void vstore_half##N##mode(F##N v, size_t offset, space half *p) {  \
        vstore##N(convert_half##N##mode(v), offset, p);                         \
    }                                                                           \
    OVERLOAD void vstorea_half##N##mode(F##N v, size_t offset, space half *p) { \
        vstore##N(convert_half##N##mode(v), 0, p + offset * ROOM(N));           \
    }
#define STORE_HALF(space, F, mode)                                        \
    OVERLOAD void vstore_half##mode(F x, size_t offset, space half *p) {  \
        p[offset] = convert_half##mode(x);                                \
    }                                                                     \
    OVERLOAD void vstorea_half##mode(F x, size_t offset, space half *p) { \
        p[offset] = convert_half##mode(x);                                \
    }                                                                     \
    EACH_VECTOR_WIDTH(WIDE_STORE_HALF, space, F, mode)
#define STORES_HALF(space, F)                                                    \
    STORE_HALF(space, F, ) STORE_HALF(space, F, _rte) STORE_HALF(space, F, _rtz) \
    STORE_HALF(space, F, _rtp) STORE_HALF(space, F, _rtn)
EACH_WRITABLE_SPACE(STORES_HALF, float)
EACH_WRITABLE_SPACE(STORES_HALF, double)
