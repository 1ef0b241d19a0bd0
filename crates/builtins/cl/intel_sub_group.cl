// The functions that `cl_intel_subgroups` adds to the core's.
#include "image/image.h"

#define LANE __sorrel_sub_group_local_id()
#define SIZE __sorrel_max_sub_group_size()

// The two values of all work-items form one row, twice as long as the sub-group.
#define SHUFFLES(T, _)                                                                           \
    CONVERGENT T intel_sub_group_shuffle(T x, uint lane) { return sub_group_shuffle(x, lane); }  \
    CONVERGENT T intel_sub_group_shuffle_xor(T x, uint m) { return sub_group_shuffle_xor(x, m); } \
    CONVERGENT T intel_sub_group_shuffle_down(T low, T high, uint delta) {                       \
        uint place = LANE + delta;                                                               \
        T first = sub_group_shuffle(low, place), second = sub_group_shuffle(high, place);        \
        return place < SIZE ? first : second;                                                    \
    }                                                                                            \
    CONVERGENT T intel_sub_group_shuffle_up(T low, T high, uint delta) {                         \
        return intel_sub_group_shuffle_down(low, high, SIZE - delta);                            \
    }
#define MOVE_ONE(N, T, f) \
    CONVERGENT T##N f(T##N a, uint b) { return (T##N){LANES_##N(LANE_VS, f)}; }
#define MOVE_TWO(N, T, f) \
    CONVERGENT T##N f(T##N a, T##N b, uint c) { return (T##N){LANES_##N(LANE_VVS, f)}; }
#define WIDE_SHUFFLES(T)                                         \
    SHUFFLES(T, )                                                \
    EACH_VECTOR_WIDTH(MOVE_ONE, T, intel_sub_group_shuffle)      \
    EACH_VECTOR_WIDTH(MOVE_ONE, T, intel_sub_group_shuffle_xor)  \
    EACH_VECTOR_WIDTH(MOVE_TWO, T, intel_sub_group_shuffle_down) \
    EACH_VECTOR_WIDTH(MOVE_TWO, T, intel_sub_group_shuffle_up)
WIDE_SHUFFLES(int)
WIDE_SHUFFLES(uint)
WIDE_SHUFFLES(float)
SHUFFLES(long, )
SHUFFLES(ulong, )
SHUFFLES(half, )
SHUFFLES(double, )

typedef uint __attribute__((aligned(1))) LooseWord;

HELPER int row_bytes(Image image) { return width_of(image) * any_pixel_bytes(format_of(image)); }

// This work-item's word of a row of the block. Past an edge, the edge's pixel repeats.
HELPER uint read_word(Image image, int2 start, int row) {
    int x = start.x + 4 * LANE, end = row_bytes(image), pixel = any_pixel_bytes(format_of(image));
    __global uchar *bytes = pixel_at(image, 0, clamp(start.y + row, 0, height_of(image) - 1), 0);
    if (x >= 0 && x <= end - 4) return *(__global LooseWord *)(bytes + x);
    int4 at = x + (int4)(0, 1, 2, 3);
    at = clamp(at & -pixel, 0, end - pixel) + (at & (pixel - 1));
    return as_uint((uchar4)(bytes[at.x], bytes[at.y], bytes[at.z], bytes[at.w]));
}

HELPER void write_word(Image image, int2 start, int row, uint word) {
    int x = start.x + 4 * LANE, y = start.y + row, end = row_bytes(image);
    if (x < 0 || y < 0 || y >= height_of(image)) return;
    __global uchar *bytes = pixel_at(image, 0, y, 0);
    if (x <= end - 4) {
        *(__global LooseWord *)(bytes + x) = word;
        return;
    }
    for (; x < end; x++, word >>= 8) bytes[x] = word;
}

// Component `i` belongs to the block's row `i`. In a buffer, a row is as long as the sub-group.
#define LANES_(M, ...) M(0, __VA_ARGS__)
#define COMPONENT(i) ((__private uint *)&data)[i]
#define READ_BUFFER(i, _) p[i * SIZE + LANE]
#define WRITE_BUFFER(i, _) p[i * SIZE + LANE] = COMPONENT(i)
#define READ_IMAGE(i, _) read_word(image, start, i)
#define WRITE_IMAGE(i, _) write_word(image, start, i, COMPONENT(i))

// The work-items of a sub-group make each access together, so they meet before it. One may then read
// a block that others wrote.
#define READ(N, how, ...)                                           \
    CONVERGENT uint##N intel_sub_group_block_read##N(__VA_ARGS__) { \
        __sorrel_sub_group_barrier();                               \
        return (uint##N){LANES_##N(READ_##how, )};                  \
    }
#define WRITE(N, how, ...)                                                      \
    CONVERGENT void intel_sub_group_block_write##N(__VA_ARGS__, uint##N data) { \
        __sorrel_sub_group_barrier();                                           \
        LANES_##N(WRITE_##how, );                                               \
    }
#define BLOCKS(N)                                          \
    READ(N, BUFFER, const __global uint *p)                \
    WRITE(N, BUFFER, __global uint *p)                     \
    READ(N, IMAGE, enum ocl_image2d_ro image, int2 start)  \
    READ(N, IMAGE, enum ocl_image2d_rw image, int2 start)  \
    WRITE(N, IMAGE, enum ocl_image2d_wo image, int2 start) \
    WRITE(N, IMAGE, enum ocl_image2d_rw image, int2 start)
BLOCKS()
BLOCKS(2)
BLOCKS(4)
BLOCKS(8)
