define i32 @fires_on_promises(ptr addrspace(1) %data) cold memory(none) noinline {
  %value = load i32, ptr addrspace(1) %data
  ret i32 %value
}

define void @fires_on_a_streaming_store(ptr addrspace(1) %data) {
  store i32 0, ptr addrspace(1) %data, !nontemporal !{i32 1}
  ret void
}

define void @keeps_noinline() noinline {
  ret void
}
