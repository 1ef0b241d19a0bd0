define i32 @fires_on_a_byte(ptr addrspace(1) %buffer, i8 %x) {
  %inner = add nsw i8 %x, 1
  %index = add nsw i8 %inner, 3
  %wide = sext i8 %index to i64
  %address = getelementptr i32, ptr addrspace(1) %buffer, i64 %wide
  %value = load i32, ptr addrspace(1) %address
  ret i32 %value
}

define i32 @fires_on_an_unsigned_sum(ptr addrspace(1) %buffer, i32 %x) {
  %inner = add nuw i32 %x, 1
  %index = add nsw i32 %inner, 3
  %wide = sext i32 %index to i64
  %address = getelementptr i32, ptr addrspace(1) %buffer, i64 %wide
  %value = load i32, ptr addrspace(1) %address
  ret i32 %value
}

define i32 @fires_on_a_large_constant(ptr addrspace(1) %buffer, i32 %x) {
  %inner = add nsw i32 %x, 2000000000
  %index = add nsw i32 %inner, 3
  %wide = sext i32 %index to i64
  %address = getelementptr i32, ptr addrspace(1) %buffer, i64 %wide
  %value = load i32, ptr addrspace(1) %address
  ret i32 %value
}

define i32 @keeps_signed_sums(ptr addrspace(1) %buffer, i32 %x) {
  %inner = mul nsw i32 %x, 100
  %index = add nsw i32 %inner, 3
  %wide = sext i32 %index to i64
  %address = getelementptr i32, ptr addrspace(1) %buffer, i64 %wide
  %value = load i32, ptr addrspace(1) %address
  ret i32 %value
}
