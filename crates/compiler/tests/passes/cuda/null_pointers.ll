define ptr @fires_on_a_pointer_that_may_be_null(ptr addrspace(3) %tile) {
  %any = addrspacecast ptr addrspace(3) %tile to ptr
  ret ptr %any
}

define i32 @keeps_a_pointer_that_is_only_read_through(ptr addrspace(3) %tile) {
  %any = addrspacecast ptr addrspace(3) %tile to ptr
  %value = load i32, ptr %any
  ret i32 %value
}

define ptr @keeps_global_memory(ptr addrspace(1) %buffer) {
  %any = addrspacecast ptr addrspace(1) %buffer to ptr
  ret ptr %any
}

define ptr @fires_on_a_constant(i1 %is_none, ptr %other) {
  %any = select i1 %is_none, ptr addrspacecast (ptr addrspace(3) null to ptr), ptr %other
  ret ptr %any
}
