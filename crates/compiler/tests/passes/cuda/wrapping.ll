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

define i32 @fires_inside_a_wide_sum(ptr addrspace(1) %buffer, i8 %x) {
  %inner = add i8 %x, 1
  %wide = sext i8 %inner to i64
  %index = add nsw i64 %wide, 128
  %address = getelementptr i32, ptr addrspace(1) %buffer, i64 %index
  %value = load i32, ptr addrspace(1) %address
  ret i32 %value
}

define i32 @fires_on_a_cut_sum_without_a_sign(ptr addrspace(1) %buffer, i32 %x, i32 %y) {
  %inner = add nuw nsw i32 %x, 1
  %cut = trunc i32 %inner to i8
  %word = zext i8 %cut to i32
  %index = add nsw i32 %word, %y
  %wide = sext i32 %index to i64
  %address = getelementptr i32, ptr addrspace(1) %buffer, i64 %wide
  %value = load i32, ptr addrspace(1) %address
  ret i32 %value
}

define i32 @keeps_wide_and_unsigned_sums(ptr addrspace(1) %buffer, i32 %x, i64 %y) {
  %inner = add i32 %x, 1
  %wide = zext i32 %inner to i64
  %index = add i64 %wide, %y
  %address = getelementptr i32, ptr addrspace(1) %buffer, i64 %index
  %value = load i32, ptr addrspace(1) %address
  ret i32 %value
}

define i8 @fires_on_a_constant_that_is_scaled_up(ptr addrspace(1) %buffer, i32 %x, i32 %y) {
  %down = add nsw i32 %y, 20000
  %row = shl nsw i32 %down, 16
  %index = add nsw i32 %row, %x
  %wide = sext i32 %index to i64
  %address = getelementptr i8, ptr addrspace(1) %buffer, i64 %wide
  %value = load i8, ptr addrspace(1) %address
  ret i8 %value
}
