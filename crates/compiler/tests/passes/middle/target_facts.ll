; The test's device has `fma` for `float`, and none for `double`.

declare i1 @__sorrel_has_fma_f32()
declare i1 @__sorrel_has_fma_f64()
declare i32 @__sorrel_max_sub_group_size()

define spir_kernel void @fires_on_the_facts(ptr addrspace(1) %out) {
  %single = call i1 @__sorrel_has_fma_f32()
  store i1 %single, ptr addrspace(1) %out
  %double = call i1 @__sorrel_has_fma_f64()
  store i1 %double, ptr addrspace(1) %out
  ret void
}

; The two kernels differ in this size, so it is no fact of the module.
define spir_kernel void @keeps_the_sub_group_size(ptr addrspace(1) %out) !intel_reqd_sub_group_size !{i32 32} {
  %size = call i32 @__sorrel_max_sub_group_size()
  store i32 %size, ptr addrspace(1) %out
  ret void
}
