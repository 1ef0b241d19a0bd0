; The test says that the second argument is 7.

define spir_kernel void @fires_on_an_integer(ptr addrspace(1) %out, i32 %known) {
  store i32 %known, ptr addrspace(1) %out
  ret void
}

define spir_kernel void @keeps_other_arguments(ptr addrspace(1) %out, float %real, i32 %other) {
  store float %real, ptr addrspace(1) %out
  store i32 %other, ptr addrspace(1) %out
  ret void
}
