@zeroed = internal addrspace(3) global i32 0
@plain = internal addrspace(3) global i32 undef

define i32 @fires_on_zeros() {
  %value = load i32, ptr addrspace(3) @zeroed
  ret i32 %value
}

define i32 @keeps_no_initial_value() {
  %value = load i32, ptr addrspace(3) @plain
  ret i32 %value
}
