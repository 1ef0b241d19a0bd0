; The test's launch has a local size of 8 by 1 by 1, and nothing else is known of it.

declare i64 @__sorrel_local_size(i32)
declare i64 @__sorrel_local_id(i32)
declare i64 @__sorrel_global_size(i32)
declare i64 @__sorrel_global_offset(i32)

define spir_kernel void @fires_on_the_local_size(ptr addrspace(1) %out) {
  %size = call i64 @__sorrel_local_size(i32 0)
  store i64 %size, ptr addrspace(1) %out
  %column = call i64 @__sorrel_local_id(i32 0)
  store i64 %column, ptr addrspace(1) %out
  %row = call i64 @__sorrel_local_id(i32 1)
  store i64 %row, ptr addrspace(1) %out
  ret void
}

define spir_kernel void @keeps_what_is_unknown(ptr addrspace(1) %out, i32 %dimension) {
  %global = call i64 @__sorrel_global_size(i32 0)
  store i64 %global, ptr addrspace(1) %out
  %offset = call i64 @__sorrel_global_offset(i32 0)
  store i64 %offset, ptr addrspace(1) %out
  %size = call i64 @__sorrel_local_size(i32 %dimension)
  store i64 %size, ptr addrspace(1) %out
  ret void
}
