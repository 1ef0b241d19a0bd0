define void @fires_on_neighbours(ptr addrspace(1) %buffer, i32 %row) {
  %start = mul i32 %row, 100
  %first = zext i32 %start to i64
  %here = getelementptr i32, ptr addrspace(1) %buffer, i64 %first
  %value = load i32, ptr addrspace(1) %here
  %next = add i32 %row, 1
  %scaled = mul i32 %next, 100
  %index = sub i32 %scaled, 3
  %second = zext i32 %index to i64
  %below = getelementptr i32, ptr addrspace(1) %buffer, i64 %second
  store i32 %value, ptr addrspace(1) %below
  ret void
}

define i8 @keeps_a_constant_that_could_make_the_rest_wrap(ptr addrspace(1) %buffer, i32 %i) {
  %index = add i32 %i, -2000000000
  %wide = zext i32 %index to i64
  %address = getelementptr i8, ptr addrspace(1) %buffer, i64 %wide
  %value = load i8, ptr addrspace(1) %address
  ret i8 %value
}

define i8 @keeps_terms_that_may_cancel(ptr addrspace(1) %buffer, i32 %i, i32 %j) {
  %index = add i32 %i, 1
  %forward = zext i32 %index to i64
  %back = sext i32 %j to i64
  %far = getelementptr i8, ptr addrspace(1) %buffer, i64 %forward
  %address = getelementptr i8, ptr addrspace(1) %far, i64 %back
  %value = load i8, ptr addrspace(1) %address
  ret i8 %value
}

define i8 @keeps_a_pointer_from_elsewhere(ptr addrspace(1) %other, i32 %i) {
  %index = add i32 %i, 1
  %wide = zext i32 %index to i64
  %address = getelementptr i8, ptr addrspace(1) %other, i64 %wide
  %value = load i8, ptr addrspace(1) %address
  ret i8 %value
}
