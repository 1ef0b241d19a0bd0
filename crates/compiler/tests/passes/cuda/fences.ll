declare void @_Z9mem_fencej(i32)
declare void @_Z15write_mem_fencej(i32)
declare void @_Z22atomic_work_item_fencej12memory_order12memory_scope(i32, i32, i32)

define void @fires_on_local_memory() {
  call void @_Z9mem_fencej(i32 1)
  call void @_Z22atomic_work_item_fencej12memory_order12memory_scope(i32 1, i32 3, i32 2)
  ret void
}

define void @fires_on_a_group(i32 %order) {
  call void @_Z22atomic_work_item_fencej12memory_order12memory_scope(i32 2, i32 4, i32 1)
  call void @_Z22atomic_work_item_fencej12memory_order12memory_scope(i32 1, i32 %order, i32 1)
  ret void
}

define void @fires_with_the_group_beside_a_sum(ptr addrspace(1) %sum) {
  call void @_Z9mem_fencej(i32 3)
  %old = atomicrmw add ptr addrspace(1) %sum, i32 1 monotonic
  ret void
}

define i32 @fires_and_stays_open_beside_a_ticket(ptr addrspace(1) %count) {
  call void @_Z9mem_fencej(i32 3)
  %ticket = atomicrmw add ptr addrspace(1) %count, i32 1 monotonic
  ret i32 %ticket
}

define void @keeps_what_may_reach_other_groups(i32 %unknown) {
  call void @_Z15write_mem_fencej(i32 3)
  call void @_Z15write_mem_fencej(i32 %unknown)
  call void @_Z22atomic_work_item_fencej12memory_order12memory_scope(i32 2, i32 4, i32 2)
  call void @_Z22atomic_work_item_fencej12memory_order12memory_scope(i32 2, i32 4, i32 %unknown)
  ret void
}
