define i32 @fires_on_an_ordered_update(ptr addrspace(1) %lock) {
  %old = atomicrmw xchg ptr addrspace(1) %lock, i32 1 acq_rel
  ret i32 %old
}

define i32 @fires_on_local_memory(ptr addrspace(3) %count) {
  %old = atomicrmw add ptr addrspace(3) %count, i32 1 monotonic
  ret i32 %old
}

define void @keeps_plain_accesses(ptr addrspace(1) %data) {
  %value = load volatile i32, ptr addrspace(1) %data
  store i32 %value, ptr addrspace(1) %data
  ret void
}
