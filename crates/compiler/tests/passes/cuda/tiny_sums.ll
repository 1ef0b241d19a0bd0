define float @fires_on_any_term(ptr addrspace(1) %sum, float %term) {
  %old = atomicrmw fadd ptr addrspace(1) %sum, float %term monotonic
  ret float %old
}

define float @keeps_a_large_constant(ptr addrspace(1) %sum, float %term) {
  %old = atomicrmw fadd ptr addrspace(1) %sum, float 1.0 monotonic
  ret float %old
}

define float @keeps_local_memory(ptr addrspace(3) %sum, float %term) {
  %old = atomicrmw fadd ptr addrspace(3) %sum, float %term monotonic
  ret float %old
}

define double @keeps_double_precision(ptr addrspace(1) %sum, double %term) {
  %old = atomicrmw fadd ptr addrspace(1) %sum, double %term monotonic
  ret double %old
}
