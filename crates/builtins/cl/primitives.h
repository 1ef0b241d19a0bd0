// What every target supplies. The rest of the built-in library is written on these, on LLVM's own
// instructions (atomics and fences too) and on its element-wise intrinsics.
#pragma once

#define PURE_PRIMITIVE __attribute__((const))
#define READING_PRIMITIVE __attribute__((pure))
#define CONVERGENT_PRIMITIVE __attribute__((convergent))

// `dimension` is the constant 0, 1 or 2.
PURE_PRIMITIVE uint __sorrel_work_dim(void);
PURE_PRIMITIVE ulong __sorrel_global_id(uint dimension);
PURE_PRIMITIVE ulong __sorrel_local_id(uint dimension);
PURE_PRIMITIVE ulong __sorrel_group_id(uint dimension);
PURE_PRIMITIVE ulong __sorrel_global_size(uint dimension);
PURE_PRIMITIVE ulong __sorrel_global_offset(uint dimension);
PURE_PRIMITIVE ulong __sorrel_local_size(uint dimension);
PURE_PRIMITIVE ulong __sorrel_enqueued_local_size(uint dimension);
PURE_PRIMITIVE ulong __sorrel_group_count(uint dimension);

// Waits for the work-group, and orders its local and global memory.
CONVERGENT_PRIMITIVE void __sorrel_barrier(void);

// A sub-group is a run of work-items with consecutive linear local ids. Its size is a power of two
// up to 64, fixed per kernel; only a group's last sub-group may be partly filled.
PURE_PRIMITIVE uint __sorrel_max_sub_group_size(void);
PURE_PRIMITIVE uint __sorrel_sub_group_id(void);
PURE_PRIMITIVE uint __sorrel_sub_group_local_id(void);

// These act on the active work-items of a sub-group: those that reach the call together.
CONVERGENT_PRIMITIVE void __sorrel_sub_group_barrier(void);
CONVERGENT_PRIMITIVE ulong __sorrel_ballot(bool predicate);
// `lane` is taken modulo the sub-group size. An inactive lane gives an unspecified value.
CONVERGENT_PRIMITIVE uint __sorrel_shuffle_i32(uint value, uint lane);
CONVERGENT_PRIMITIVE ulong __sorrel_shuffle_i64(ulong value, uint lane);

// Combines the active work-items' values. `operation` and `form` are constants once inlined.
// Floating-point types take ADD, MUL, MIN and MAX. An exclusive scan starts from the identity.
enum { FOLD_ADD, FOLD_MUL, FOLD_MIN, FOLD_MAX, FOLD_UMIN, FOLD_UMAX, FOLD_AND, FOLD_OR, FOLD_XOR };
enum { FORM_REDUCE, FORM_INCLUSIVE, FORM_EXCLUSIVE };
CONVERGENT_PRIMITIVE uint __sorrel_fold_i32(uint value, uint operation, uint form);
CONVERGENT_PRIMITIVE ulong __sorrel_fold_i64(ulong value, uint operation, uint form);
CONVERGENT_PRIMITIVE float __sorrel_fold_f32(float value, uint operation, uint form);
CONVERGENT_PRIMITIVE double __sorrel_fold_f64(double value, uint operation, uint form);

// Local memory for work-group collectives: 8 bytes for each sub-group of the largest work-group,
// and 16 more. The compiler turns it into a `__local` variable of the kernels that use it.
PURE_PRIMITIVE __local ulong *__sorrel_collective_memory(void);

// Which memory a generic pointer points into. Anything else is global.
PURE_PRIMITIVE bool __sorrel_is_local(const __generic void *pointer);
PURE_PRIMITIVE bool __sorrel_is_private(const __generic void *pointer);

// The launch's `PrintfHeader`. Only the compiler's own lowering of `printf` calls it.
PURE_PRIMITIVE __global ulong *__sorrel_printf_buffer(void);

// A field of an image's `ImageDescriptor`. `offset` and `bytes`, 4 or 8, are constants.
PURE_PRIMITIVE ulong __sorrel_image_field(ulong image, uint offset, uint bytes);

// For use under `__sorrel_has_texture_units()` alone. Each gives the bits of four channels, and takes
// a handle from the image's `Textures`. A fetch of the index -1 gives zeros.
READING_PRIMITIVE uint4 __sorrel_texture_fetch(ulong texture, int index);
READING_PRIMITIVE uint4 __sorrel_texture_filter(ulong texture, float x, float y);

// The hardware's estimates, with a relative error under 2^-11 for normal arguments and results.
PURE_PRIMITIVE float __sorrel_estimate_recip(float x);
PURE_PRIMITIVE float __sorrel_estimate_rsqrt(float x);

// For use under `__sorrel_has_special_functions()` alone. They flush denormals.
// `exp2` is within 2 ulp; `sin` and `cos` are within the limits of relaxed math.
PURE_PRIMITIVE float __sorrel_special_exp2(float x);
PURE_PRIMITIVE float __sorrel_special_sin(float x);
PURE_PRIMITIVE float __sorrel_special_cos(float x);

// Facts that the compiler turns into constants before it optimises. Each `has` is a field of the
// target's description, in crates/protocol/src/target.rs.
PURE_PRIMITIVE bool __sorrel_has_fma_f16(void);
PURE_PRIMITIVE bool __sorrel_has_fma_f32(void);
PURE_PRIMITIVE bool __sorrel_has_fma_f64(void);
PURE_PRIMITIVE bool __sorrel_has_denormals_f32(void);
PURE_PRIMITIVE bool __sorrel_has_denormals_f64(void);
PURE_PRIMITIVE bool __sorrel_has_group_on_one_thread(void);
PURE_PRIMITIVE bool __sorrel_has_slow_ordered_atomics(void);
PURE_PRIMITIVE bool __sorrel_has_slow_division(void);
PURE_PRIMITIVE bool __sorrel_has_slow_int_to_float(void);
PURE_PRIMITIVE bool __sorrel_has_native_min_max(void);
PURE_PRIMITIVE bool __sorrel_has_wide_multiply(void);
PURE_PRIMITIVE bool __sorrel_has_special_functions(void);
PURE_PRIMITIVE bool __sorrel_has_texture_units(void);
PURE_PRIMITIVE bool __sorrel_relaxed_math(void);
// Whether the code is for given image formats, which become constants after inlining.
PURE_PRIMITIVE bool __sorrel_knows_image_formats(void);
// Whether the code is for launches that have an image of a packed format, or one that lacks a texture.
PURE_PRIMITIVE bool __sorrel_meets_unusual_images(void);
