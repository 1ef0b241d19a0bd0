declare void @__sorrel_barrier()

define void @fires_on_a_barrier(ptr addrspace(1) noalias %data) {
  call void @__sorrel_barrier()
  ret void
}

define i32 @fires_on_an_update_that_is_read(ptr addrspace(1) noalias %data, ptr addrspace(1) %lock) {
  %ticket = atomicrmw add ptr addrspace(1) %lock, i32 1 monotonic
  ret i32 %ticket
}

define void @fires_on_assembly_that_clobbers_memory(ptr addrspace(1) noalias %data) {
  call void asm sideeffect "membar.gl;", "~{memory}"()
  ret void
}

define void @keeps_a_histogram(ptr addrspace(1) noalias %data, ptr addrspace(1) %bin) {
  %old = atomicrmw add ptr addrspace(1) %bin, i32 1 monotonic
  ret void
}

define i32 @keeps_assembly_that_computes(ptr addrspace(1) noalias %data, i32 %x) {
  %bits = call i32 asm "brev.b32 $0, $1;", "=r,r"(i32 %x)
  ret i32 %bits
}
