// Multiplies two matrices on a GPU's tensor cores, and checks the result. The kernel is SPIR-V, with
// SPV_KHR_cooperative_matrix, which `spirv-as` knows from version 2023.4 on.
//
//     spirv-as --target-env spv1.3 matrix.spvasm -o matrix.spv
//     cc matrix.c -o matrix -lOpenCL && sorrel run -- ./matrix matrix.spv

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 2048 };

// The elements are small whole numbers, so every sum is exact. These are the bits of 0 to 3.
static const cl_half HALVES[] = {0x0000, 0x3c00, 0x4000, 0x4200};

// B is kept by columns, so `b[j][k]` is in row k and column j.
static cl_half a[N][N], b[N][N];
static float c[N][N];

static void check(cl_int status, const char *what) {
    if (status != CL_SUCCESS) {
        fprintf(stderr, "%s failed with %d; run with SORREL_LOG=1 for the cause\n", what, status);
        exit(1);
    }
}

static long number(cl_half bits) {
    long value = 0;
    while (HALVES[value] != bits) value++;
    return value;
}

// Compares C x with A (B x) for a random vector x, which takes far less time than the product.
static int count_wrong_rows(void) {
    static long x[N], bx[N];
    for (int j = 0; j < N; j++) {
        x[j] = 1 + rand() % 1000;
        for (int k = 0; k < N; k++) bx[k] += number(b[j][k]) * x[j];
    }
    int wrong = 0;
    for (int i = 0; i < N; i++) {
        double difference = 0;
        for (int j = 0; j < N; j++) difference += (double)c[i][j] * x[j] - (double)number(a[i][j]) * bx[j];
        wrong += difference != 0;
    }
    return wrong;
}

static cl_kernel build(cl_context context, cl_device_id device, const char *path) {
    static char module[1 << 16], log[1 << 16];
    FILE *file = fopen(path, "rb");
    if (!file) perror(path), exit(1);
    size_t bytes = fread(module, 1, sizeof module, file);
    fclose(file);

    cl_int status;
    cl_program program = clCreateProgramWithIL(context, module, bytes, &status);
    check(status, "creating the program");
    if (clBuildProgram(program, 1, &device, "", NULL, NULL) != CL_SUCCESS) {
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
        fputs(log, stderr);
        exit(1);
    }
    cl_kernel kernel = clCreateKernel(program, "multiply", &status);
    check(status, "creating the kernel");
    clReleaseProgram(program);
    return kernel;
}

int main(int count, char **words) {
    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    check(clGetPlatformIDs(1, &platform, NULL), "finding a platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, NULL), "finding a device");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "creating a context");
    cl_queue_properties timed[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, timed, &status);
    check(status, "creating a queue");
    cl_kernel kernel = build(context, device, count > 1 ? words[1] : "matrix.spv");

    for (int i = 0; i < N; i++) {
        for (int j = 0; j < N; j++) a[i][j] = HALVES[rand() % 4], b[i][j] = HALVES[rand() % 4];
    }
    void *contents[] = {a, b, c};
    size_t sizes[] = {sizeof a, sizeof b, sizeof c};
    cl_mem buffers[3];
    for (int i = 0; i < 3; i++) {
        buffers[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizes[i], contents[i], &status);
        check(status, "creating a buffer");
        check(clSetKernelArg(kernel, i, sizeof buffers[i], &buffers[i]), "setting an argument");
    }
    check(clSetKernelArg(kernel, 3, sizeof(cl_uint), &(cl_uint){N}), "setting an argument");

    // Every sub-group must be full, so a row of the work-group is a multiple of 32.
    size_t global[] = {N, N / 32}, local[] = {128, 2};
    cl_event event;
    cl_ulong start, end;
    check(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, global, local, 0, NULL, NULL), "warming up");
    check(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, global, local, 0, NULL, &event), "the launch");
    check(clEnqueueReadBuffer(queue, buffers[2], CL_TRUE, 0, sizeof c, c, 0, NULL, NULL), "reading");
    check(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL), "timing");
    check(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL), "timing");
    int wrong = count_wrong_rows();
    printf("%d of %d rows are wrong, at %.1f TFLOPS\n", wrong, N, 2e-3 * N * N * N / (end - start));

    clReleaseEvent(event);
    for (int i = 0; i < 3; i++) clReleaseMemObject(buffers[i]);
    clReleaseKernel(kernel);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return wrong != 0;
}
