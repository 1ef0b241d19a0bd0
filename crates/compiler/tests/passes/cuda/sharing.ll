@counter = addrspace(1) global i32 1
@table = addrspace(2) constant [2 x i32] [i32 5, i32 6]
@kept = addrspace(2) constant i32 7

define void @fires_on_a_variable() {
  store i32 2, ptr addrspace(1) @counter
  ret void
}

define void @fires_on_a_constant_whose_address_shows(ptr addrspace(1) %out) {
  store ptr addrspace(2) @kept, ptr addrspace(1) %out
  ret void
}

define i32 @keeps_its_own_table(i64 %index) {
  %slot = alloca ptr addrspace(2)
  store ptr addrspace(2) @table, ptr %slot
  %start = load ptr addrspace(2), ptr %slot
  %address = getelementptr i32, ptr addrspace(2) %start, i64 %index
  %value = load i32, ptr addrspace(2) %address
  ret i32 %value
}
