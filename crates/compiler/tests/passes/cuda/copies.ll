define void @fires_on_a_copy_with_a_tail(ptr %to, ptr addrspace(1) %from) {
  call void @llvm.memcpy.p0.p1.i64(ptr align 16 %to, ptr addrspace(1) align 32 %from, i64 134, i1 false)
  ret void
}

define void @fires_on_a_long_fill(ptr %to) {
  call void @llvm.memset.p0.i64(ptr align 4 %to, i8 1, i64 4004, i1 false)
  ret void
}

define void @fires_on_any_long_move(ptr addrspace(1) %to, ptr %from, i32 %bytes) {
  call void @llvm.memmove.p1.p0.i64(ptr addrspace(1) align 16 %to, ptr align 16 %from, i64 1000, i1 false)
  call void @llvm.memmove.p0.p1.i32(ptr align 4 %from, ptr addrspace(1) align 4 %to, i32 %bytes, i1 true)
  ret void
}

define void @fires_on_a_large_load(ptr %to, ptr %from) {
  %value = load volatile { i8, [2 x <8 x double>] }, ptr %from, align 8
  store { i8, [2 x <8 x double>] } %value, ptr %to
  ret void
}

define void @keeps_the_others(ptr %to, ptr %from, i64 %bytes) {
  %value = load <8 x double>, ptr %from
  store <8 x double> %value, ptr %to
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %to, ptr align 4 %from, i64 64, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %to, ptr align 4 %from, i64 %bytes, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %to, ptr align 4 %from, i64 400, i1 true)
  call void @llvm.memmove.p0.p0.i64(ptr align 4 %to, ptr align 4 %from, i64 64, i1 false)
  ret void
}
