// An OpenCL layer that shows a program one device of any driver, and times its launches.
//
//   PROGRAMS_DEVICE   "cpu" or "gpu": the first such device answers a request for any type.
//   PROGRAMS_AS_GPU   If set, that device says that it is a GPU.
//   PROGRAMS_TIMES    While it is set, each launch runs alone, and adds a line to this file: the kernel,
//                     the seconds by the wall and of the processor, and the global and local sizes.
#define _POSIX_C_SOURCE 200809L
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static struct _cl_icd_dispatch layer;
static const struct _cl_icd_dispatch *driver;
static cl_device_type wanted_type;

static double seconds(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec + now.tv_nsec * 1e-9;
}

static cl_int get_device_ids(cl_platform_id platform, cl_device_type type, cl_uint room,
                             cl_device_id *devices, cl_uint *count) {
  (void)type;
  cl_int status = driver->clGetDeviceIDs(platform, wanted_type, room ? 1 : 0, devices, count);
  if (status == CL_SUCCESS && count) *count = 1;
  return status;
}

static cl_context create_context_from_type(const cl_context_properties *properties,
                                           cl_device_type type,
                                           void (*notify)(const char *, const void *, size_t, void *),
                                           void *data, cl_int *status) {
  (void)type;
  return driver->clCreateContextFromType(properties, wanted_type, notify, data, status);
}

static cl_int get_device_info(cl_device_id device, cl_device_info name, size_t room, void *value,
                              size_t *size) {
  cl_int status = driver->clGetDeviceInfo(device, name, room, value, size);
  if (status == CL_SUCCESS && name == CL_DEVICE_TYPE && value && getenv("PROGRAMS_AS_GPU"))
    memcpy(value, &(cl_device_type){CL_DEVICE_TYPE_GPU}, sizeof(cl_device_type));
  return status;
}

static void print_sizes(FILE *file, cl_uint dimensions, const size_t *sizes) {
  if (!sizes) fputs(" any", file);
  for (cl_uint at = 0; sizes && at < dimensions; at++) fprintf(file, "%c%zu", at ? ',' : ' ', sizes[at]);
}

static cl_int enqueue_kernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                             const size_t *offset, const size_t *global, const size_t *local,
                             cl_uint waits, const cl_event *wait_list, cl_event *event) {
  const char *path = getenv("PROGRAMS_TIMES");
  if (!path)
    return driver->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, waits,
                                          wait_list, event);
  static FILE *times;
  if (!times && !(times = fopen(path, "a"))) return CL_OUT_OF_HOST_MEMORY;

  if (waits) driver->clWaitForEvents(waits, wait_list);
  driver->clFinish(queue);
  double processor = seconds(CLOCK_PROCESS_CPUTIME_ID), wall = seconds(CLOCK_MONOTONIC);
  cl_int status = driver->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local,
                                                 waits, wait_list, event);
  if (status == CL_SUCCESS) status = driver->clFinish(queue);
  wall = seconds(CLOCK_MONOTONIC) - wall;
  processor = seconds(CLOCK_PROCESS_CPUTIME_ID) - processor;
  if (status != CL_SUCCESS) return status;

  char name[1024] = "unnamed";
  driver->clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
  flockfile(times);
  fprintf(times, "%s %.9f %.9f", name, wall, processor);
  print_sizes(times, dimensions, global);
  print_sizes(times, dimensions, local);
  fputc('\n', times);
  fflush(times);
  funlockfile(times);
  return CL_SUCCESS;
}

cl_int clGetLayerInfo(cl_layer_info name, size_t room, void *value, size_t *size) {
  cl_layer_api_version version = CL_LAYER_API_VERSION_100;
  if (name != CL_LAYER_API_VERSION || (value && room < sizeof version)) return CL_INVALID_VALUE;
  if (value) memcpy(value, &version, sizeof version);
  if (size) *size = sizeof version;
  return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint entries, const struct _cl_icd_dispatch *below, cl_uint *own_entries,
                   const struct _cl_icd_dispatch **own) {
  const char *device = getenv("PROGRAMS_DEVICE");
  wanted_type = device && !strcmp(device, "gpu") ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_CPU;
  driver = below;
  layer.clGetDeviceIDs = get_device_ids;
  layer.clCreateContextFromType = create_context_from_type;
  layer.clGetDeviceInfo = get_device_info;
  layer.clEnqueueNDRangeKernel = enqueue_kernel;
  cl_uint known = sizeof layer / sizeof(void *);
  *own_entries = entries < known ? entries : known;
  *own = &layer;
  return CL_SUCCESS;
}
