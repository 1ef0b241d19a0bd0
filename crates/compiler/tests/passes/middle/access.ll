define spir_kernel void @plain(ptr addrspace(1) %in, ptr addrspace(1) %out, ptr addrspace(1) %unused) {
  %further = getelementptr i32, ptr addrspace(1) %in, i64 1
  %value = load i32, ptr addrspace(1) %further
  call void @put(ptr addrspace(1) %out, i32 %value)
  ret void
}

define internal void @put(ptr addrspace(1) %place, i32 %value) {
  store i32 %value, ptr addrspace(1) %place
  ret void
}

; Whoever reads the stored pointer may do anything with it.
define spir_kernel void @escaping(ptr addrspace(1) %data, ptr addrspace(1) %list) {
  store ptr addrspace(1) %data, ptr addrspace(1) %list
  ret void
}
