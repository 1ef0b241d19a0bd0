// Draws a moving Julia set in a window. A kernel writes each frame into an OpenGL texture.
//
//     cc julia.c -o julia -lOpenCL -lGL -lX11 && sorrel run -- ./julia
//
// Any key ends it. With a number, it draws that many frames and says what the last one shows.

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_gl.h>
#include <GL/glx.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 512 };

static const char *SOURCE =
    "kernel void julia(write_only image2d_t picture, int frame) {\n"
    "    int2 at = (int2)(get_global_id(0), get_global_id(1));\n"
    "    float2 z = 3 * (convert_float2(at) / get_image_width(picture) - 0.5f);\n"
    "    float turn = frame * 0.01f;\n"
    "    float2 c = (float2)(-1 + 0.24f * cos(turn), 0.24f * sin(turn));\n"
    "    int n = 0;\n"
    "    for (; n < 100 && dot(z, z) < 4; n++)\n"
    "        z = (float2)(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;\n"
    "    float3 colour = n == 100 ? 0 : 0.6f + 0.4f * cos(0.2f * n + (float3)(3, 3.6f, 4.2f));\n"
    "    write_imagef(picture, at, (float4)(colour, 1));\n"
    "}\n";

static void check(cl_int status, const char *what) {
    if (status != CL_SUCCESS) {
        fprintf(stderr, "%s failed with %d; run with SORREL_LOG=1 for the cause\n", what, status);
        exit(1);
    }
}

// Opens a window, and makes an OpenGL context current in it.
static Window open_window(Display *display) {
    int wanted[] = {GLX_RGBA, GLX_DOUBLEBUFFER, None};
    XVisualInfo *visual = display ? glXChooseVisual(display, DefaultScreen(display), wanted) : NULL;
    if (!visual) {
        fprintf(stderr, "there is no X display with OpenGL\n");
        exit(1);
    }
    Window root = DefaultRootWindow(display);
    XSetWindowAttributes looks = {
        .colormap = XCreateColormap(display, root, visual->visual, AllocNone),
        .event_mask = KeyPressMask};
    Window window = XCreateWindow(display, root, 0, 0, SIDE, SIDE, 0, visual->depth, InputOutput,
                                  visual->visual, CWColormap | CWEventMask, &looks);
    XMapWindow(display, window);
    glXMakeCurrent(display, window, glXCreateContext(display, visual, NULL, True));
    XFree(visual);
    return window;
}

static void draw_texture(void) {
    static const float corners[][2] = {{0, 0}, {1, 0}, {1, 1}, {0, 1}};
    glBegin(GL_QUADS);
    for (int i = 0; i < 4; i++) {
        glTexCoord2fv(corners[i]);
        glVertex2f(2 * corners[i][0] - 1, 2 * corners[i][1] - 1);
    }
    glEnd();
}

static void describe_frame(void) {
    static unsigned char reds[SIDE * SIDE];
    int inside = 0;
    glReadPixels(0, 0, SIDE, SIDE, GL_RED, GL_UNSIGNED_BYTE, reds);
    for (int i = 0; i < SIDE * SIDE; i++) inside += reds[i] == 0;
    printf("the set covers %d%% of the window\n", 100 * inside / (SIDE * SIDE));
}

int main(int count, char **arguments) {
    int frames = count > 1 ? atoi(arguments[1]) : 0;
    Display *display = XOpenDisplay(NULL);
    Window window = open_window(display);
    GLuint texture;
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_2D, texture);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, SIDE, SIDE, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
    glEnable(GL_TEXTURE_2D);

    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    check(clGetPlatformIDs(1, &platform, NULL), "finding a platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, NULL), "finding a device");
    cl_context_properties properties[] = {
        CL_CONTEXT_PLATFORM, (cl_context_properties)platform,
        CL_GL_CONTEXT_KHR,   (cl_context_properties)glXGetCurrentContext(),
        CL_GLX_DISPLAY_KHR,  (cl_context_properties)display,
        0};
    cl_context context = clCreateContext(properties, 1, &device, NULL, NULL, &status);
    check(status, "creating a context");
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, &status);
    check(status, "creating a queue");
    cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, &status);
    check(status, "creating the program");
    check(clBuildProgram(program, 1, &device, "", NULL, NULL), "building the program");
    cl_kernel kernel = clCreateKernel(program, "julia", &status);
    check(status, "creating the kernel");
    cl_mem picture =
        clCreateFromGLTexture(context, CL_MEM_WRITE_ONLY, GL_TEXTURE_2D, 0, texture, &status);
    check(status, "sharing the texture");
    check(clSetKernelArg(kernel, 0, sizeof picture, &picture), "passing the picture");

    XEvent key;
    size_t sides[] = {SIDE, SIDE};
    for (int frame = 0; !frames || frame < frames; frame++) {
        if (XCheckMaskEvent(display, KeyPressMask, &key)) break;
        check(clSetKernelArg(kernel, 1, sizeof frame, &frame), "passing the frame's number");
        // With cl_khr_gl_event, these two order the APIs: no glFinish or clFinish is needed.
        check(clEnqueueAcquireGLObjects(queue, 1, &picture, 0, NULL, NULL), "the acquire");
        check(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, sides, NULL, 0, NULL, NULL), "the launch");
        check(clEnqueueReleaseGLObjects(queue, 1, &picture, 0, NULL, NULL), "the release");
        draw_texture();
        if (frame == frames - 1) describe_frame();
        glXSwapBuffers(display, window);
    }

    clReleaseMemObject(picture);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    XCloseDisplay(display);
    return 0;
}
