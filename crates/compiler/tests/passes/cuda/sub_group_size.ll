declare i32 @__sorrel_max_sub_group_size()
declare i32 @__sorrel_sub_group_local_id()

define spir_kernel void @fires_with_16(ptr addrspace(1) %out) {
  %lane = call i32 @__sorrel_sub_group_local_id()
  store i32 %lane, ptr addrspace(1) %out
  call void @asks(ptr addrspace(1) %out)
  ret void
}

define spir_kernel void @fires_with_32(ptr addrspace(1) %out) !intel_reqd_sub_group_size !{i32 32} {
  call void @asks(ptr addrspace(1) %out)
  ret void
}

define spir_kernel void @keeps_a_helper_that_does_not_ask(ptr addrspace(1) %out) {
  call void @clears(ptr addrspace(1) %out)
  ret void
}

define internal void @asks(ptr addrspace(1) %out) {
  %size = call i32 @__sorrel_max_sub_group_size()
  store i32 %size, ptr addrspace(1) %out
  ret void
}

define internal void @clears(ptr addrspace(1) %out) {
  store i32 0, ptr addrspace(1) %out
  ret void
}
