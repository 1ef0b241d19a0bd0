define i32 @fires_on_one_store(i32 %value) {
  %variable = alloca i32
  store volatile i32 %value, ptr %variable
  %result = load volatile i32, ptr %variable
  ret i32 %result
}

define i32 @keeps_two_stores(i32 %value) {
  %variable = alloca i32
  store volatile i32 0, ptr %variable
  store volatile i32 %value, ptr %variable
  %result = load volatile i32, ptr %variable
  ret i32 %result
}

define i32 @keeps_global_memory(ptr addrspace(1) %flag) {
  store volatile i32 0, ptr addrspace(1) %flag
  %result = load volatile i32, ptr addrspace(1) %flag
  ret i32 %result
}
