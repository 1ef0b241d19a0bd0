; What LLVM makes of a SPIR 1.2 module when it reads one: handles are pointers, a sampler is an
; `i32`, and names put `const` and `volatile` before the address space.
target triple = "spir64-unknown-unknown"

define spir_func i32 @twice(i32 %x) {
  %y = add i32 %x, %x
  ret i32 %y
}

define spir_kernel void @sum(ptr addrspace(1) %in, ptr addrspace(1) %out, ptr addrspace(3) %tile) {
  %events = alloca ptr
  %event = call spir_func ptr @_Z21async_work_group_copyPU3AS3Dv2_jPKU3AS1S_m9ocl_event(ptr addrspace(3) %tile, ptr addrspace(1) %in, i64 2, ptr null)
  store ptr %event, ptr %events
  call spir_func void @_Z17wait_group_eventsiP9ocl_event(i32 1, ptr %events)
  %all = call spir_func <4 x i32> @_Z6vload4mPKU3AS3j(i64 0, ptr addrspace(3) %tile)
  %first = extractelement <4 x i32> %all, i32 0
  %last = extractelement <4 x i32> %all, i32 3
  %sum = add i32 %first, %last
  %old = call spir_func i32 @_Z10atomic_addPVU3AS1jj(ptr addrspace(1) %out, i32 %sum)
  ret void
}

define spir_kernel void @sample(ptr addrspace(1) %image, i32 %sampler, ptr addrspace(1) %out) {
  %pixel = call spir_func <4 x float> @_Z11read_imagef11ocl_image2d11ocl_samplerDv2_f(ptr addrspace(1) %image, i32 %sampler, <2 x float> <float 0.75, float 0.75>)
  store <4 x float> %pixel, ptr addrspace(1) %out
  ret void
}

define spir_kernel void @paint(ptr addrspace(1) %layers) {
  call spir_func void @_Z12write_imagei16ocl_image2darrayDv4_iS_(ptr addrspace(1) %layers, <4 x i32> zeroinitializer, <4 x i32> zeroinitializer)
  ret void
}

declare spir_func void @_Z12write_imagei16ocl_image2darrayDv4_iS_(ptr addrspace(1), <4 x i32>, <4 x i32>)
declare spir_func ptr @_Z21async_work_group_copyPU3AS3Dv2_jPKU3AS1S_m9ocl_event(ptr addrspace(3), ptr addrspace(1), i64, ptr)
declare spir_func void @_Z17wait_group_eventsiP9ocl_event(i32, ptr)
declare spir_func <4 x i32> @_Z6vload4mPKU3AS3j(i64, ptr addrspace(3))
declare spir_func i32 @_Z10atomic_addPVU3AS1jj(ptr addrspace(1), i32)
declare spir_func <4 x float> @_Z11read_imagef11ocl_image2d11ocl_samplerDv2_f(ptr addrspace(1), i32, <2 x float>)

!opencl.kernels = !{!0, !10, !16}
!opencl.spir.version = !{!20}

!0 = !{ptr @sum, !1, !2, !3, !4, !5, !6}
!1 = !{!"kernel_arg_addr_space", i32 1, i32 1, i32 3}
!2 = !{!"kernel_arg_access_qual", !"none", !"none", !"none"}
!3 = !{!"kernel_arg_type", !"uint2*", !"uint*", !"uint2*"}
!4 = !{!"kernel_arg_base_type", !"uint2*", !"uint*", !"uint2*"}
!5 = !{!"kernel_arg_type_qual", !"const", !"", !""}
!6 = !{!"work_group_size_hint", i32 8, i32 1, i32 1}
!10 = !{ptr @sample, !11, !12, !13, !14, !15}
!11 = !{!"kernel_arg_addr_space", i32 1, i32 0, i32 1}
!12 = !{!"kernel_arg_access_qual", !"read_only", !"none", !"none"}
!13 = !{!"kernel_arg_type", !"picture", !"sampler_t", !"float4*"}
!14 = !{!"kernel_arg_base_type", !"image2d_t", !"sampler_t", !"float4*"}
!15 = !{!"kernel_arg_type_qual", !"", !"", !""}
!16 = !{ptr @paint, !17, !18, !19}
!17 = !{!"kernel_arg_addr_space", i32 1}
!18 = !{!"kernel_arg_access_qual", !"write_only"}
!19 = !{!"kernel_arg_type", !"image2d_array_t"}
!20 = !{i32 1, i32 2}
