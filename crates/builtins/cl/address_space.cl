// What a generic pointer points into. Clang calls `to_global` as `__to_global`, and so on.
#include "overloads.h"

__global void *__to_global(__generic void *p) {
    return __sorrel_is_local(p) || __sorrel_is_private(p) ? NULL : (__global void *)p;
}

__local void *__to_local(__generic void *p) {
    return __sorrel_is_local(p) ? (__local void *)p : NULL;
}

__private void *__to_private(__generic void *p) {
    return __sorrel_is_private(p) ? (__private void *)p : NULL;
}

OVERLOAD cl_mem_fence_flags get_fence(const __generic void *p) {
    return __sorrel_is_local(p) ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE;
}

OVERLOAD cl_mem_fence_flags get_fence(__generic void *p) {
    return get_fence((const __generic void *)p);
}
