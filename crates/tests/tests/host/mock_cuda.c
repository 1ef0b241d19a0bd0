// A libcuda and a PTX compiler, with three GPUs whose streams run each copy at once, and no kernel.
// It aborts on a call that the real driver would fail, wait or crash in.

#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define REQUIRE(condition) \
    if (!(condition)) fprintf(stderr, "%s: not %s\n", __func__, #condition), abort()

typedef struct { const char *name; int major, minor; } Gpu;
typedef struct { char *start; size_t size; const Gpu *owner; } Block;

// A context, a stream and an event are each the address of their GPU.
static const Gpu gpus[] = {{"First Mock", 9, 0}, {"Old Mock", 3, 7}, {"Last Mock", 6, 1}};
static __thread const Gpu *pushed[8];
static __thread int depth;

static Block blocks[64];
static int block_count;
static pthread_mutex_t blocks_lock = PTHREAD_MUTEX_INITIALIZER;

// A test sets these to play the application's own use of CUDA.
volatile long capturing;           // a graph is being captured, in the global mode
volatile long busy;                // a kernel is running, so that no stream is idle
volatile long private_bytes;       // of each kernel that is loaded
volatile long stack_limit = 1024;
volatile long held;                // the allocations and modules that have not been given back
volatile long pool_threshold;      // the bytes that the pool may hold, used or not
volatile long watching;            // launches are slow, and each has a number as its first argument
volatile long launch_status;
volatile long digest;              // of those numbers, in the order in which they were started
volatile long digest_at_copy;
volatile long replays, lone_replays;
volatile long free_bytes = 1 << 30;

enum { GLOBAL = 0, RELAXED = 2, DEINITIALIZED = 4, NO_BINARY = 209, NOT_READY = 600 };
static __thread int capture_mode = GLOBAL;
static volatile int resets, has_shut_down;

static int number(const char *variable, int otherwise) {
    return getenv(variable) ? atoi(getenv(variable)) : otherwise;
}

static const Gpu *current(void) {
    REQUIRE(depth > 0 && !resets && !has_shut_down && (!capturing || capture_mode == RELAXED));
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

// As after cudaDeviceReset and a new start: the same context, with nothing left in it.
void reset(void) {
    resets++;
    for (Block *block = blocks; block < blocks + block_count; block++) {
        mprotect(block->start, block->size, PROT_NONE);
    }
}

static void shut_down(void) { has_shut_down = 1; }

int cuInit() {
    REQUIRE(strcmp(program_invocation_short_name, "sorrel-compiler") != 0);
    return atexit(shut_down);
}

int cuDriverGetVersion(int *version) { *version = 1000 * number("MOCK_DRIVER", 12); return 0; }
int cuDeviceGetCount(int *count) { *count = 3; return 0; }
int cuDeviceGet(int *device, int ordinal) { *device = ordinal; return 0; }
int cuDeviceGetName(char *name, int room, int device) { strcpy(name, gpus[device].name); return 0; }
int cuDeviceGetUuid_v2(char *uuid, int device) { memset(uuid, device, 16); return 0; }
int cuDeviceTotalMem_v2(size_t *bytes) { *bytes = 1 << 30; return 0; }

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    enum { CONCURRENT_MANAGED = 89, OPT_IN = 97, TIMEOUT = 17, INTEGRATED = 18, BUS = 33, SLOT = 34, ENGINES = 40, DOMAIN = 50, MAJOR = 75, MINOR = 76 };
    switch (attribute) {
    case TIMEOUT: case INTEGRATED: *value = 0; break;
    case OPT_IN: *value = gpus[device].major >= 7 ? 2048 : 0; break;
    case CONCURRENT_MANAGED: *value = device == 0; break;
    case BUS: *value = 0x40 + device; break;
    case SLOT: *value = 5; break;
    case ENGINES: *value = 3; break;
    case DOMAIN: *value = 2; break;
    case MAJOR: *value = gpus[device].major; break;
    case MINOR: *value = gpus[device].minor; break;
    default: *value = 1024;
    }
    return 0;
}

int cuDevicePrimaryCtxRetain(const Gpu **context, int device) {
    REQUIRE(gpus[device].major >= 5);
    fprintf(stderr, "context: %s\n", gpus[device].name);
    *context = &gpus[device];
    return 0;
}

int cuCtxGetId(const Gpu *context, long *id) { *id = resets; return 0; }
int cuCtxGetLimit(long *bytes) { current(); *bytes = stack_limit; return 0; }
int cuCtxSetLimit(int limit, long bytes) { current(); stack_limit = bytes; return 0; }

int cuCtxPushCurrent_v2(const Gpu *context) {
    if (has_shut_down) return DEINITIALIZED;
    REQUIRE(depth < 8);
    pushed[depth++] = context;
    return 0;
}

int cuCtxPopCurrent_v2(const Gpu **context) {
    REQUIRE(depth > 1 || (depth == 1 && capture_mode == GLOBAL));
    *context = pushed[--depth];
    return 0;
}

int cuThreadExchangeStreamCaptureMode(int *mode) {
    int before = capture_mode;
    capture_mode = *mode;
    *mode = before;
    return 0;
}

static int hold(int count) { current(); __sync_fetch_and_add(&held, count); return 0; }

// Nothing is unmapped, so no address has two owners.
static int allocate(void **start, size_t size, const Gpu *owner) {
    *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(*start, 0xCD, size);
    pthread_mutex_lock(&blocks_lock);
    REQUIRE(block_count < 64);
    blocks[block_count++] = (Block){*start, size, owner};
    pthread_mutex_unlock(&blocks_lock);
    return hold(1);
}

int cuMemHostAlloc(void **start, size_t size) { return allocate(start, size, NULL); }
int cuMemAlloc_v2(void **start, size_t size) { return allocate(start, size, current()); }
int cuMemFree_v2(char *start) { REQUIRE(!busy && owner(start, 1) == current()); return hold(-1); }
int cuMemFreeHost(char *start) { REQUIRE(!busy && !owner(start, 1)); return hold(-1); }

int cuMemGetInfo_v2(size_t *bytes, size_t *total) { current(); *bytes = free_bytes; *total = 1 << 30; return 0; }

int cuMemAllocManaged(void **start, size_t size) {
    REQUIRE(current() == &gpus[0] && size <= free_bytes);
    fprintf(stderr, "managed: %zu made\n", size);
    return allocate(start, size, current());
}

int cuMemAdvise(char *start, size_t size, int advice, int device) {
    REQUIRE(owner(start, size) == current());
    fprintf(stderr, "managed: %zu advised %d for %d\n", size, advice, device);
    return 0;
}

int cuMemPrefetchAsync(char *start, size_t size, int device, const Gpu *stream) {
    REQUIRE(stream == current() && owner(start, size) == stream);
    fprintf(stderr, "managed: %zu to %s\n", size, device < 0 ? "host" : "GPU");
    return 0;
}

// The last GPU has no pools.
int cuMemPoolCreate(const Gpu **pool, const int *properties) {
    REQUIRE(&gpus[properties[3]] == current());
    *pool = current();
    return *pool == &gpus[0] ? 0 : 801;
}

int cuMemPoolSetAttribute(const Gpu *pool, int attribute, const long *value) {
    REQUIRE(pool == current() && attribute == 4);
    pool_threshold = *value;
    return 0;
}

int cuMemAllocFromPoolAsync(void **start, size_t size, const Gpu *pool, const Gpu *stream) {
    REQUIRE(pool == current() && stream == pool);
    return allocate(start, size, pool);
}

int cuMemFreeAsync(char *start, const Gpu *stream) { REQUIRE(owner(start, 1) == stream); return hold(-1); }
int cuStreamSynchronize(const Gpu *stream) { REQUIRE(stream == current()); return 0; }

int cuMemcpyAsync(char *to, char *from, size_t size, const Gpu *stream) {
    const Gpu *source = owner(from, size), *target = owner(to, size);
    REQUIRE(stream == current() && (!source || source == stream) && (!target || target == stream));
    fprintf(stderr, "copy: %s > %s\n", source ? source->name : "host", target ? target->name : "host");
    memcpy(to, from, size);
    digest_at_copy = digest;
    return 0;
}

int cuMemsetD32Async(unsigned *to, unsigned value, size_t count, const Gpu *stream) {
    REQUIRE(stream == current() && owner((char *)to, 4 * count) == stream);
    while (count--) to[count] = value;
    return 0;
}

int cuMemsetD8Async(char *to, char value, size_t count, const Gpu *stream) {
    REQUIRE(stream == current() && owner(to, count) == stream);
    memset(to, value, count);
    return 0;
}

int cuStreamQuery(const Gpu *stream) { REQUIRE(stream == current()); return busy ? NOT_READY : 0; }
int cuStreamCreate(const Gpu **stream) { *stream = current(); return 0; }
int cuStreamDestroy_v2(const Gpu *stream) { REQUIRE(stream == current()); return 0; }
int cuEventCreate(const Gpu **event) { *event = current(); return 0; }
int cuEventQuery(const Gpu *event) { REQUIRE(event == current()); return busy ? NOT_READY : 0; }

int cuEventRecord(const Gpu *event, const Gpu *stream) {
    REQUIRE(event == current() && stream == current());
    return 0;
}

int cuStreamWriteValue64_v2(const Gpu *stream, unsigned long *word, unsigned long value) {
    REQUIRE(stream == current());
    if (!busy) *word = value;
    return 0;
}

// Any file stands for what Vulkan has exported: memory with the file's first bytes, or a semaphore.
typedef struct { int type, padding, descriptor, rest[3]; size_t size; } Exported;

int cuImportExternalMemory(void **memory, const Exported *it) {
    REQUIRE(it->type == 1);
    if (lseek(it->descriptor, 0, SEEK_END) < it->size) return 1;
    allocate(memory, it->size, current());
    pread(it->descriptor, *memory, it->size, 0);
    return close(it->descriptor);
}

int cuImportExternalSemaphore(const Gpu **semaphore, const Exported *it) {
    REQUIRE(it->type == 1 && close(it->descriptor) == 0);
    *semaphore = current();
    return hold(1);
}

static int use_semaphore(const char *action, const Gpu **list, int count, const Gpu *stream) {
    REQUIRE(count == 1 && *list == stream && stream == current());
    fprintf(stderr, "semaphore: %s\n", action);
    return 0;
}

int cuExternalMemoryGetMappedBuffer(void **start, void *memory) { *start = memory; return hold(1); }
int cuDestroyExternalMemory() { return hold(-1); }
int cuDestroyExternalSemaphore() { return hold(-1); }
int cuSignalExternalSemaphoresAsync(void *list, void *how, int count, void *stream) { return use_semaphore("signal", list, count, stream); }
int cuWaitExternalSemaphoresAsync(void *list, void *how, int count, void *stream) { return use_semaphore("wait", list, count, stream); }

volatile long textures; // those that have not been destroyed

// A texture is the address of its memory. `sizes` start with a run's bytes, or with the width of rows.
typedef struct { int kind; char *start; int type, channels; size_t sizes[3]; } TextureMemory;

int cuTexObjectCreate(char **texture, const TextureMemory *memory) {
    const size_t *sizes = memory->sizes;
    int is_run = memory->kind == 2;
    REQUIRE((size_t)memory->start % 1024 == 0);
    REQUIRE(owner(memory->start, is_run ? sizes[0] : sizes[1] * sizes[2]) == current());
    fprintf(stderr, "texture: %s of %zu\n", is_run ? "run" : "rows", sizes[0]);
    *texture = memory->start;
    __sync_fetch_and_add(&textures, 1);
    return 0;
}

int cuTexObjectDestroy(char *texture) {
    REQUIRE(owner(texture, 1) == current());
    __sync_fetch_and_sub(&textures, 1);
    return 0;
}

// A cubin is a text that names the build of the driver, which alone loads it.
int nvPTXCompilerGetVersion(int *major, int *minor) { *major = 12; *minor = 0; return 0; }
int nvPTXCompilerCreate() { return 0; }

// The PTX compiler's report is the options that it was given.
static char report[256];

int nvPTXCompilerCompile(void *compiler, int count, const char **options) {
    *report = 0;
    for (int index = 0; index < count; index++) strcat(strcat(report, options[index]), "\n");
    return 0;
}

int nvPTXCompilerGetInfoLogSize(void *compiler, size_t *bytes) { *bytes = strlen(report); return 0; }
int nvPTXCompilerGetInfoLog(void *compiler, char *log) { strcpy(log, report); return 0; }
int nvPTXCompilerDestroy() { return 0; }
int nvPTXCompilerGetErrorLogSize() { return 0; }
int nvPTXCompilerGetErrorLog() { return 0; }
int nvPTXCompilerGetCompiledProgramSize(void *compiler, size_t *bytes) { *bytes = 32; return 0; }

int nvPTXCompilerGetCompiledProgram(void *compiler, char *cubin) {
    sprintf(cubin, "cubin %d", number("MOCK_BUILD", 1));
    return 0;
}

int cuModuleLoadDataEx(void *module, const char *code) {
    int build, is_cubin = sscanf(code, "cubin %d", &build) == 1;
    fprintf(stderr, "module: %s\n", is_cubin ? code : "PTX");
    if (strstr(code, ".maxntid")) fprintf(stderr, "bounds: %.13s\n", strstr(code, ".maxntid"));
    return is_cubin && build != number("MOCK_BUILD", 1) ? NO_BINARY : hold(1);
}

// A function is the size of its private memory.
int cuModuleUnload() { REQUIRE(!busy); return hold(-1); }
int cuModuleGetGlobal_v2() { current(); return 500; }
int cuModuleGetFunction(long *function) { current(); *function = private_bytes; return 0; }
int cuFuncGetAttribute(int *value, int name, long function) { *value = name ? function : 1024; return 0; }

static void start(unsigned number) { digest = (31 * digest + number) % 1000000007; }

int cuLaunchKernel(long function, int x, int y, int z, int u, int v, int w, int shared, const Gpu *stream, unsigned **parameters) {
    REQUIRE(stream == current());
    if (launch_status) return launch_status;
    if (function > stack_limit) stack_limit = function;
    if (watching) usleep(100), start(*parameters[1]);
    return 0;
}

// A graph is a chain of numbers, and its instance is a copy.
typedef struct { int count; unsigned numbers[64]; } Graph;
typedef struct { long function; int sizes[7]; unsigned **parameters; } KernelNode;

int cuGraphCreate(Graph **graph) { *graph = calloc(1, sizeof(Graph)); return hold(1); }
int cuGraphDestroy(Graph *graph) { free(graph); return hold(-1); }
int cuGraphExecDestroy(Graph *instance) { return cuGraphDestroy(instance); }

int cuGraphAddKernelNode(long *node, Graph *graph, const long *before, size_t count, const KernelNode *kernel) {
    REQUIRE(graph->count < 64 && count == (graph->count > 0) && (!count || *before == graph->count - 1));
    graph->numbers[*node = graph->count++] = watching ? *kernel->parameters[1] : 0;
    return 0;
}

int cuGraphInstantiateWithFlags(Graph **instance, const Graph *graph) {
    if (number("MOCK_NO_GRAPHS", 0)) return 801;
    cuGraphCreate(instance);
    **instance = *graph;
    return 0;
}

int cuGraphExecKernelNodeSetParams(Graph *instance, long node, const KernelNode *kernel) {
    instance->numbers[node] = watching ? *kernel->parameters[1] : 0;
    return 0;
}

int cuGraphLaunch(const Graph *instance, const Gpu *stream) {
    REQUIRE(stream == current());
    if (launch_status) return launch_status;
    for (int node = 0; node < instance->count; node++) start(instance->numbers[node]);
    if (watching) usleep(100);
    if (instance->count > 1) replays++; else lone_replays++;
    return 0;
}
