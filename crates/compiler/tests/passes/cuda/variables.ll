@small = internal addrspace(2) constant [2 x i32] [i32 1, i32 2], align 512
@large = internal addrspace(1) global { i32, [300 x i8] } { i32 1, [300 x i8] zeroinitializer }, align 1024
@blank = internal addrspace(1) global [300 x i32] zeroinitializer, align 4096
@table = internal addrspace(2) constant [2 x i32] [i32 1, i32 2], align 4096
@listed = internal addrspace(2) constant i32 1, align 4096
@list = internal addrspace(2) constant ptr addrspace(2) @listed
@modest = internal addrspace(1) global i32 1, align 256

define i64 @fires_on_an_address_as_a_number() {
  ret i64 ptrtoint (ptr addrspace(2) getelementptr (i8, ptr addrspace(2) @small, i64 4) to i64)
}

define void @fires_on_stored_addresses(ptr %first, ptr %second) {
  store ptr addrspace(1) @large, ptr %first
  store ptr addrspace(1) @blank, ptr %second
  ret void
}

define i32 @keeps_tables_that_are_only_read(i64 %index) {
  %place = getelementptr i32, ptr addrspace(2) @table, i64 %index
  %first = load i32, ptr addrspace(2) %place
  %entry = load ptr addrspace(2), ptr addrspace(2) @list
  %second = load i32, ptr addrspace(2) %entry
  %sum = add i32 %first, %second
  ret i32 %sum
}

define i64 @keeps_an_alignment_that_the_driver_gives() {
  ret i64 ptrtoint (ptr addrspace(1) @modest to i64)
}
