// A Vulkan loader that passes everything on to the real one, REAL_LOADER. It counts submissions,
// and on request reports a lost device or a full one. It can also act a reset as RADV shows one: the
// wait takes long and succeeds, and later submissions fail. And it can report a smaller heap.

#include <dlfcn.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

enum { OUT_OF_DEVICE_MEMORY = -2, DEVICE_LOST = -4 };

typedef void *Lookup(void *, const char *);

int submissions, is_lost, is_full, hangs, heap_bytes;
static int was_reset;

static Lookup *device_function;
static int (*real_submit)(void *, uint32_t, const void *, uint64_t);
static int (*real_wait)(void *, const void *, uint64_t);
static int (*real_allocate)(void *, const void *, const void *, void *);
static void (*real_describe)(void *, char *);

static int submit(void *queue, uint32_t count, const void *info, uint64_t fence) {
    submissions++;
    return was_reset ? DEVICE_LOST : real_submit(queue, count, info, fence);
}

static int wait(void *device, const void *info, uint64_t patience) {
    if (hangs) usleep(600000), was_reset = 1;
    int result = real_wait(device, info, is_lost ? UINT64_MAX : patience);
    return is_lost ? DEVICE_LOST : result;
}

static int allocate(void *device, const void *info, const void *callbacks, void *memory) {
    return is_full ? OUT_OF_DEVICE_MEMORY : real_allocate(device, info, callbacks, memory);
}

static void describe(void *adapter, char *properties) {
    enum { FIRST_HEAP_SIZE = 264 };
    real_describe(adapter, properties);
    if (heap_bytes) *(uint64_t *)(properties + FIRST_HEAP_SIZE) = heap_bytes;
}

static void *own_device_function(void *device, const char *name) {
    void *real = device_function(device, name);
    if (!strcmp(name, "vkQueueSubmit")) return real_submit = real, submit;
    if (!strcmp(name, "vkWaitSemaphores")) return real_wait = real, wait;
    if (!strcmp(name, "vkAllocateMemory")) return real_allocate = real, allocate;
    return real;
}

void *vkGetInstanceProcAddr(void *instance, const char *name) {
    Lookup *lookup = dlsym(dlopen(REAL_LOADER, RTLD_NOW), "vkGetInstanceProcAddr");
    void *real = lookup(instance, name);
    if (!strcmp(name, "vkGetDeviceProcAddr")) return device_function = real, own_device_function;
    if (!strcmp(name, "vkGetPhysicalDeviceMemoryProperties")) return real_describe = real, describe;
    return real;
}
