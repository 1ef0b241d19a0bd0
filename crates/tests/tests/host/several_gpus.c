// A libcuda with three GPUs, whose memory is the heap and whose streams run each call at once.
// It aborts when a stream, an event or device memory is used under another GPU's context.

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) \
    if (!(condition)) fprintf(stderr, "%s: not %s\n", __func__, #condition), abort()

typedef struct { const char *name; int major, minor; } Gpu;
typedef struct { char *start; size_t size; const Gpu *owner; } Block;

// A context, a stream and an event are each the address of their GPU.
static const Gpu gpus[] = {{"First Mock", 9, 0}, {"Old Mock", 6, 1}, {"Last Mock", 7, 0}};
static __thread const Gpu *pushed[8];
static __thread int depth;

static Block blocks[64];
static int block_count;
static pthread_mutex_t blocks_lock = PTHREAD_MUTEX_INITIALIZER;

static const Gpu *current(void) {
    REQUIRE(depth > 0);
    return pushed[depth - 1];
}

// The GPU whose device memory holds these bytes, or null for the host's memory.
static const Gpu *owner(char *start, size_t size) {
    const Gpu *found = NULL;
    pthread_mutex_lock(&blocks_lock);
    for (Block *block = blocks; block < blocks + block_count; block++) {
        if (start >= block->start && start < block->start + block->size) {
            REQUIRE(start + size <= block->start + block->size);
            found = block->owner;
        }
    }
    pthread_mutex_unlock(&blocks_lock);
    return found;
}

int cuInit() { return 0; }
int cuDriverGetVersion(int *version) { *version = 12000; return 0; }
int cuDeviceGetCount(int *count) { *count = 3; return 0; }
int cuDeviceGet(int *device, int ordinal) { *device = ordinal; return 0; }
int cuDeviceGetName(char *name, int room, int device) { strcpy(name, gpus[device].name); return 0; }
int cuDeviceGetUuid_v2(char *uuid, int device) { memset(uuid, device, 16); return 0; }
int cuDeviceTotalMem_v2(size_t *bytes) { *bytes = 1 << 30; return 0; }

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    *value = attribute == 75 ? gpus[device].major : attribute == 76 ? gpus[device].minor : 1024;
    return 0;
}

int cuDevicePrimaryCtxRetain(const Gpu **context, int device) {
    REQUIRE(gpus[device].major >= 7);
    *context = &gpus[device];
    return 0;
}

int cuCtxPushCurrent_v2(const Gpu *context) { REQUIRE(depth < 8); pushed[depth++] = context; return 0; }
int cuCtxPopCurrent_v2(const Gpu **context) { *context = current(); depth--; return 0; }

int cuMemHostAlloc(void **start, size_t size) {
    REQUIRE(depth > 0 && posix_memalign(start, 256, size) == 0);
    memset(*start, 0xCD, size);
    return 0;
}

int cuMemAlloc_v2(void **start, size_t size) {
    cuMemHostAlloc(start, size);
    pthread_mutex_lock(&blocks_lock);
    REQUIRE(block_count < 64);
    blocks[block_count++] = (Block){*start, size, current()};
    pthread_mutex_unlock(&blocks_lock);
    return 0;
}

// Nothing is given back, so no address has two owners.
int cuMemFree_v2(char *start) { REQUIRE(owner(start, 1) == current()); return 0; }
int cuMemFreeHost(char *start) { REQUIRE(depth > 0 && !owner(start, 1)); return 0; }

int cuMemcpyAsync(char *to, char *from, size_t size, const Gpu *stream) {
    const Gpu *source = owner(from, size), *target = owner(to, size);
    REQUIRE(stream == current() && (!source || source == stream) && (!target || target == stream));
    fprintf(stderr, "copy: %s > %s\n", source ? source->name : "host", target ? target->name : "host");
    memcpy(to, from, size);
    return 0;
}

int cuMemsetD32Async(unsigned *to, unsigned value, size_t count, const Gpu *stream) {
    REQUIRE(stream == current() && owner((char *)to, 4 * count) == stream);
    while (count--) to[count] = value;
    return 0;
}

int cuStreamCreate(const Gpu **stream) { *stream = current(); return 0; }
int cuStreamDestroy_v2(const Gpu *stream) { REQUIRE(stream == current()); return 0; }
int cuEventCreate(const Gpu **event) { *event = current(); return 0; }
int cuEventQuery(const Gpu *event) { REQUIRE(event == current()); return 0; }

int cuEventRecord(const Gpu *event, const Gpu *stream) {
    REQUIRE(event == current() && stream == current());
    return 0;
}

int cuStreamWriteValue64_v2(const Gpu *stream, unsigned long *word, unsigned long value) {
    REQUIRE(stream == current());
    *word = value;
    return 0;
}
