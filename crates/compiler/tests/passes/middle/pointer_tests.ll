declare i1 @__sorrel_is_local(ptr addrspace(4))

define i1 @fires_on_local_memory(ptr addrspace(3) %tile) {
  %any = addrspacecast ptr addrspace(3) %tile to ptr addrspace(4)
  %further = getelementptr i32, ptr addrspace(4) %any, i64 3
  %answer = call i1 @__sorrel_is_local(ptr addrspace(4) %further)
  ret i1 %answer
}

define i1 @fires_on_global_memory(ptr addrspace(1) %buffer) {
  %any = addrspacecast ptr addrspace(1) %buffer to ptr addrspace(4)
  %answer = call i1 @__sorrel_is_local(ptr addrspace(4) %any)
  ret i1 %answer
}

define i1 @keeps_a_parameter(ptr addrspace(4) %any) {
  %answer = call i1 @__sorrel_is_local(ptr addrspace(4) %any)
  ret i1 %answer
}
