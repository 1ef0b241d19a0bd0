// Counts the primes below one million on the first OpenCL device.
//
//     cc primes.c -o primes -lOpenCL && sorrel run -- ./primes

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

static const char *SOURCE =
    "kernel void count_primes(global uint *count) {\n"
    "    uint n = get_global_id(0);\n"
    "    for (uint d = 2; d * d <= n; d++)\n"
    "        if (n % d == 0) return;\n"
    "    if (n >= 2) atomic_inc(count);\n"
    "}\n";

static void check(cl_int status, const char *what) {
    if (status != CL_SUCCESS) {
        fprintf(stderr, "%s failed with %d; run with SORREL_LOG=1 for the cause\n", what, status);
        exit(1);
    }
}

int main(void) {
    cl_platform_id platform;
    cl_device_id device;
    char name[256];
    cl_int status;
    check(clGetPlatformIDs(1, &platform, NULL), "finding a platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, NULL), "finding a device");
    check(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL), "naming the device");

    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "creating a context");
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, &status);
    check(status, "creating a queue");
    cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, &status);
    check(status, "creating the program");
    check(clBuildProgram(program, 1, &device, "", NULL, NULL), "building the program");
    cl_kernel kernel = clCreateKernel(program, "count_primes", &status);
    check(status, "creating the kernel");

    cl_uint count = 0;
    size_t limit = 1000000;
    cl_mem counter = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof count, &count, &status);
    check(status, "creating the buffer");
    check(clSetKernelArg(kernel, 0, sizeof counter, &counter), "setting the argument");
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &limit, NULL, 0, NULL, NULL), "the launch");
    check(clEnqueueReadBuffer(queue, counter, CL_TRUE, 0, sizeof count, &count, 0, NULL, NULL),
          "reading the count");
    printf("%u primes below %zu, counted on %s\n", count, limit, name);

    clReleaseMemObject(counter);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return 0;
}
