; The test says that the buffers do not overlap.

define spir_kernel void @fires_on_an_input_and_a_constant(ptr addrspace(1) %in, ptr addrspace(2) %table, ptr addrspace(1) %out) {
  %a = load i32, ptr addrspace(1) %in
  %b = load i32, ptr addrspace(2) %table
  %sum = add i32 %a, %b
  store i32 %sum, ptr addrspace(1) %out
  ret void
}

define spir_kernel void @keeps_a_buffer_that_is_written(ptr addrspace(1) %data) {
  %old = load i32, ptr addrspace(1) %data
  %new = add i32 %old, 1
  store i32 %new, ptr addrspace(1) %data
  ret void
}

define spir_kernel void @keeps_what_follows_an_acquire(ptr addrspace(1) %in, ptr addrspace(1) %flag, ptr addrspace(1) %out) {
  %ready = load atomic i32, ptr addrspace(1) %flag acquire, align 4
  %value = load i32, ptr addrspace(1) %in
  store i32 %value, ptr addrspace(1) %out
  ret void
}
