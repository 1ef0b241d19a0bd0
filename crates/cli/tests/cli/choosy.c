// A program that may refuse Sorrel's device, and that otherwise runs one kernel.
//
//     choosy gpu            takes only GPUs
//     choosy vendor NAME    takes only this vendor's platform and devices
//     choosy kernel SOURCE  runs `k` of this source on a buffer, if it has such a kernel

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <string.h>

int main(int count, char **words) {
    cl_platform_id platform;
    cl_device_id device;
    cl_device_type wanted = strcmp(words[1], "gpu") ? CL_DEVICE_TYPE_ALL : CL_DEVICE_TYPE_GPU, type;
    clGetPlatformIDs(1, &platform, NULL);
    if (clGetDeviceIDs(platform, wanted, 1, &device, NULL)) return 3;
    if (!strcmp(words[1], "gpu")) {
        clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof type, &type, NULL);
        if (type != CL_DEVICE_TYPE_GPU) return 4;
    } else if (!strcmp(words[1], "vendor")) {
        char of_platform[256], of_device[256];
        clGetPlatformInfo(platform, CL_PLATFORM_VENDOR, sizeof of_platform, of_platform, NULL);
        clGetDeviceInfo(device, CL_DEVICE_VENDOR, sizeof of_device, of_device, NULL);
        if (strcmp(of_platform, words[2]) || strcmp(of_device, words[2])) return 3;
    }

    const char *source = strcmp(words[1], "kernel") ? "kernel void k(global int *p) {}" : words[2];
    cl_context context = clCreateContextFromType(
        (cl_context_properties[]){CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0}, wanted,
        NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 1, &device, "-DFAR=(1L<<44)", NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "k", NULL);
    if (!kernel) return 0;
    int zeros[64] = {0};
    size_t items = 64;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, NULL);
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
    return clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &items, 0, NULL, NULL) || clFinish(queue);
}
