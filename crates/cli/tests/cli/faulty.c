// A driver with one fault, which its file name picks: libNAME.so. Under any other name it is sound.
// It compiles nothing: every kernel does what the doctor's kernels do.

#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef DEPENDENT
extern int dependency(void);
int use_dependency(void) { return dependency(); }
#endif

typedef struct {
    const cl_icd_dispatch *dispatch;
    size_t size;
    void *bytes;
    const char *log;
} Object;

static const cl_icd_dispatch dispatch;
static Object platform = {.dispatch = &dispatch}, device = {.dispatch = &dispatch};
static char fault[64];

static int is(const char *name) { return strcmp(fault, name) == 0; }

static void crash(void) { *(volatile int *)0 = 0; }

__attribute__((constructor)) static void start(void) {
    Dl_info self;
    dladdr(fault, &self);
    sscanf(strrchr(self.dli_fname, '/'), "/lib%63[^.]", fault);
    if (is("crash_on_load")) crash();
    if (is("crash_at_exit")) atexit(crash);
    if (is("rival_a") || is("rival_b")) {
        if (getenv("RIVAL_IS_LOADED")) {
            fputs("Option 'help' registered more than once!\n", stderr);
            abort();
        }
        setenv("RIVAL_IS_LOADED", "1", 1);
    }
}

static int is_traced(void) {
    char line[256];
    int tracer = 0;
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status)) sscanf(line, "TracerPid: %d", &tracer);
    fclose(status);
    return tracer != 0;
}

static void *object(const void *bytes, size_t size, cl_int *status) {
    Object *new = calloc(1, sizeof *new);
    *new = (Object){&dispatch, size, calloc(1, size + 1), ""};
    if (bytes) memcpy(new->bytes, bytes, size);
    if (status) *status = CL_SUCCESS;
    return new;
}

static void *refuse(cl_int code, cl_int *status) {
    *status = code;
    return NULL;
}

static cl_int answer(const void *value, size_t size, size_t room, void *out, size_t *used) {
    if (used) *used = size;
    if (out && room < size) return CL_INVALID_VALUE;
    if (out) memcpy(out, value, size);
    return CL_SUCCESS;
}

#define TEXT(text) return answer(text, strlen(text) + 1, room, out, used)
#define VALUE(type, ...) return answer(&(type){__VA_ARGS__}, sizeof(type), room, out, used)

cl_int clGetPlatformInfo(cl_platform_id self, cl_uint key, size_t room, void *out, size_t *used) {
    switch (key) {
    case CL_PLATFORM_NAME: TEXT("Faulty");
    case CL_PLATFORM_VERSION: TEXT("OpenCL 1.2 Faulty");
    case CL_PLATFORM_EXTENSIONS: TEXT("cl_khr_icd");
    default: TEXT("FAULTY");
    }
}

static cl_int get_devices(cl_platform_id self, cl_device_type type, cl_uint room, cl_device_id *out, cl_uint *count) {
    if (is("crash_on_list")) crash();
    if (is("no_device") || !(type & CL_DEVICE_TYPE_GPU)) return CL_DEVICE_NOT_FOUND;
    if (count) *count = 1;
    if (out) *out = (cl_device_id)&device;
    return CL_SUCCESS;
}

static cl_int device_info(cl_device_id self, cl_uint key, size_t room, void *out, size_t *used) {
    while (is("hang_on_list")) pause();
    switch (key) {
    case CL_DEVICE_NAME:
        TEXT(is("wild_name") ? "<b>GPU</b> \x1b[2J`a`|[x](y)\n# \"b\"" : "Faulty GPU");
    case CL_DEVICE_VERSION: TEXT("OpenCL 1.2 Faulty");
    case CL_DRIVER_VERSION: TEXT("1.0");
    case CL_DEVICE_EXTENSIONS: TEXT("cl_khr_fp64 cl_khr_fp16 cl_khr_spir cl_khr_il_program");
    case CL_DEVICE_IL_VERSION_KHR: TEXT("SPIR-V_1.0");
    case CL_DEVICE_VENDOR: case CL_DEVICE_PROFILE: case CL_DEVICE_OPENCL_C_VERSION:
    case CL_DEVICE_BUILT_IN_KERNELS: case CL_DEVICE_SPIR_VERSIONS:
        TEXT("Faulty");
    case CL_DEVICE_PLATFORM: VALUE(void *, &platform);
    case CL_DEVICE_TYPE: VALUE(cl_ulong, CL_DEVICE_TYPE_GPU);
    case CL_DEVICE_VENDOR_ID: VALUE(cl_uint, 0x1002);
    case CL_DEVICE_ADDRESS_BITS: VALUE(cl_uint, 64);
    case CL_DEVICE_MAX_COMPUTE_UNITS: VALUE(cl_uint, is("slow_clock") || is("wild_name") ? 1 : 40);
    case CL_DEVICE_MAX_CLOCK_FREQUENCY: VALUE(cl_uint, is("slow_clock") || is("wild_name") ? 12 : 1800);
    case CL_DEVICE_GLOBAL_MEM_SIZE: VALUE(cl_ulong, 8ul << 30);
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE: VALUE(cl_ulong, (is("big_buffer") ? 16ul : 2ul) << 30);
    case CL_DEVICE_LOCAL_MEM_SIZE:
        if (is("failed_query")) return CL_INVALID_VALUE;
        VALUE(cl_ulong, 65536);
    case CL_DEVICE_MAX_WORK_GROUP_SIZE: case CL_DEVICE_MAX_WORK_ITEM_SIZES:
    case CL_DEVICE_IMAGE2D_MAX_WIDTH ... CL_DEVICE_IMAGE3D_MAX_DEPTH:
    case CL_DEVICE_IMAGE_MAX_BUFFER_SIZE: case CL_DEVICE_IMAGE_MAX_ARRAY_SIZE:
    case CL_DEVICE_MAX_PARAMETER_SIZE: case CL_DEVICE_GLOBAL_MEM_CACHE_SIZE:
    case CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE: case CL_DEVICE_PRINTF_BUFFER_SIZE:
        VALUE(cl_ulong, 1024);
    case CL_DEVICE_SINGLE_FP_CONFIG: case CL_DEVICE_DOUBLE_FP_CONFIG: case CL_DEVICE_HALF_FP_CONFIG:
    case CL_DEVICE_EXECUTION_CAPABILITIES: case CL_DEVICE_QUEUE_ON_HOST_PROPERTIES:
    case CL_DEVICE_PROFILING_TIMER_RESOLUTION: case CL_DEVICE_PARTITION_PROPERTIES:
    case CL_DEVICE_PARTITION_AFFINITY_DOMAIN:
        VALUE(cl_ulong, 3);
    default: VALUE(cl_uint, 1);
    }
}

static void *create_context(void *properties, cl_uint n, void *devices, void *notify, void *data, cl_int *status) {
    if (is("exit_on_context")) {
        puts("fatal: no firmware");
        exit(0);
    }
    return object(NULL, 0, status);
}

static void *create_queue(void *context, void *on, cl_ulong properties, cl_int *status) {
    if (is("no_queue") || (is("no_queue_if_traced") && is_traced())) return refuse(CL_OUT_OF_HOST_MEMORY, status);
    return object(NULL, 0, status);
}

static void *create_buffer(void *context, cl_ulong flags, size_t size, void *host, cl_int *status) {
    return object(NULL, size, status);
}

static void *create_image(void *context, cl_ulong flags, void *format, void *description, void *host, cl_int *status) {
    return is("false_images") ? refuse(CL_INVALID_OPERATION, status) : object(NULL, 0, status);
}

static void *from_source(void *context, cl_uint n, const char **text, const size_t *size, cl_int *status) {
    return object(*text, *size, status);
}

static void *from_binary(void *context, cl_uint n, void *devices, const size_t *size, const char **bytes,
                         cl_int *each, cl_int *status) {
    return object(*bytes, *size, status);
}

static void *from_il(void *context, const void *il, size_t size, cl_int *status) {
    if (is("false_spirv")) crash();
    return object(il, size, status);
}

static cl_int build(Object *program, cl_uint n, void *devices, const char *options, void *notify, void *data) {
    while (is("hang_on_build")) pause();
    if (is("refuses_g") && strstr(options, "-g")) return CL_INVALID_BUILD_OPTIONS;
    if (strstr(program->bytes, "undeclared"))
        program->log = is("empty_log") ? "" : "error: use of undeclared identifier";
    else if (is("false_spir") && strstr(options, "-x spir"))
        program->log = "error: unknown binary format";
    else if (is("false_double") && strstr(program->bytes, "fp64"))
        program->log = "error: double is not supported";
    else if (is("false_half") && strstr(program->bytes, "fp16"))
        program->log = "error: half is not supported";
    else
        return CL_SUCCESS;
    return CL_BUILD_PROGRAM_FAILURE;
}

static cl_int build_info(Object *program, void *on, cl_uint key, size_t room, void *out, size_t *used) {
    TEXT(program->log);
}

static void *create_kernel(void *program, const char *name, cl_int *status) { return object(NULL, 0, status); }

static cl_int set_argument(Object *kernel, cl_uint index, size_t size, Object **value) {
    if (index == 0) kernel->bytes = (*value)->bytes;
    return CL_SUCCESS;
}

static cl_int launch(void *queue, Object *kernel, cl_uint dimensions, void *offset, const size_t *items) {
    if (is("crash_on_launch")) crash();
    int *x = kernel->bytes;
    for (size_t i = 0; i < *items; i++) x[i] = is("wrong_result") && i == 33 ? 0 : 3 * x[i] + 1;
    return CL_SUCCESS;
}

static cl_int write_buffer(void *queue, Object *buffer, cl_bool wait, size_t offset, size_t size, void *from) {
    memcpy(buffer->bytes, from, size);
    return CL_SUCCESS;
}

static cl_int read_buffer(void *queue, Object *buffer, cl_bool wait, size_t offset, size_t size, void *to) {
    memcpy(to, buffer->bytes, size);
    return CL_SUCCESS;
}

static cl_int succeed(void) { return CL_SUCCESS; }

cl_int clIcdGetPlatformIDsKHR(cl_uint room, cl_platform_id *out, cl_uint *count) {
    if (count) *count = 1;
    if (out) *out = (cl_platform_id)&platform;
    return CL_SUCCESS;
}

void *clGetExtensionFunctionAddress(const char *name) {
    if (!strcmp(name, "clIcdGetPlatformIDsKHR")) return clIcdGetPlatformIDsKHR;
    if (!strcmp(name, "clGetPlatformInfo")) return clGetPlatformInfo;
    return NULL;
}

static void *extension(void *self, const char *name) { return from_il; }

static const cl_icd_dispatch dispatch = {
    .clGetPlatformInfo = clGetPlatformInfo,
    .clGetDeviceIDs = get_devices,
    .clGetDeviceInfo = device_info,
    .clGetExtensionFunctionAddressForPlatform = (void *)extension,
    .clCreateContext = (void *)create_context,
    .clCreateCommandQueue = (void *)create_queue,
    .clCreateBuffer = (void *)create_buffer,
    .clCreateImage = (void *)create_image,
    .clCreateProgramWithSource = (void *)from_source,
    .clCreateProgramWithBinary = (void *)from_binary,
    .clBuildProgram = (void *)build,
    .clGetProgramBuildInfo = (void *)build_info,
    .clCreateKernel = (void *)create_kernel,
    .clSetKernelArg = (void *)set_argument,
    .clEnqueueNDRangeKernel = (void *)launch,
    .clEnqueueWriteBuffer = (void *)write_buffer,
    .clEnqueueReadBuffer = (void *)read_buffer,
    .clEnqueueWriteImage = (void *)succeed,
    .clFinish = (void *)succeed,
    .clReleaseContext = (void *)succeed,
    .clReleaseCommandQueue = (void *)succeed,
    .clReleaseMemObject = (void *)succeed,
    .clReleaseProgram = (void *)succeed,
    .clReleaseKernel = (void *)succeed,
};
