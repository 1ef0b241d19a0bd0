define half @fires_on_a_half(ptr addrspace(1) align 4 %most, half %x) {
  %old = atomicrmw fmax ptr addrspace(1) %most, half %x monotonic
  ret half %old
}

define float @keeps_a_word(ptr addrspace(1) %most, float %x) {
  %old = atomicrmw fmax ptr addrspace(1) %most, float %x monotonic
  ret float %old
}
