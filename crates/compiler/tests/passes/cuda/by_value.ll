define internal void @small(ptr sret([2 x i32]) align 4 captures(none) %result, i32 %other, ptr byval([2 x i32]) align 4 %pair) {
  %both = load i64, ptr %pair, align 4
  store i64 %both, ptr %result, align 4
  ret void
}

define internal void @large(ptr byval([33 x i32]) align 4 %many, ptr byval([4 x i8]) align 1 %bytes) {
  ret void
}

define void @fires_on_small_structs(ptr %to, ptr %from) {
  call void @small(ptr sret([2 x i32]) %to, i32 7, ptr byval([2 x i32]) %from)
  ret void
}

define void @keeps_large_and_unaligned_ones(ptr %from) {
  call void @large(ptr byval([33 x i32]) %from, ptr byval([4 x i8]) %from)
  ret void
}
