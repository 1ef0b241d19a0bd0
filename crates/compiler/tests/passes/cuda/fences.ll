declare void @_Z9mem_fencej(i32)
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

define void @keeps_what_may_reach_other_groups(i32 %unknown) {
  call void @_Z9mem_fencej(i32 3)
  call void @_Z9mem_fencej(i32 %unknown)
  call void @_Z22atomic_work_item_fencej12memory_order12memory_scope(i32 2, i32 4, i32 2)
  call void @_Z22atomic_work_item_fencej12memory_order12memory_scope(i32 2, i32 4, i32 %unknown)
  ret void
}
