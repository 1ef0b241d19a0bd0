@weights = internal addrspace(1) constant [4 x i32] [i32 1, i32 2, i32 3, i32 5]
@counts = internal addrspace(1) global [4 x i32] zeroinitializer

define i32 @fires_on_an_entry_for_the_group() {
  %group = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %address = getelementptr i32, ptr addrspace(1) @weights, i32 %group
  %value = load i32, ptr addrspace(1) %address
  ret i32 %value
}

define i32 @keeps_an_entry_for_each_lane() {
  %lane = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %address = getelementptr i32, ptr addrspace(1) @weights, i32 %lane
  %value = load i32, ptr addrspace(1) %address
  ret i32 %value
}

define i32 @keeps_what_may_be_written() {
  %value = load i32, ptr addrspace(1) @counts
  ret i32 %value
}
