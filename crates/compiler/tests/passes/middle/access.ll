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

; An address that another work-item hands over may lead into any buffer.
define spir_kernel void @shuffled(ptr addrspace(1) %addresses) {
  %own = load i64, ptr addrspace(1) %addresses
  %first = call i64 @__sorrel_shuffle_i64(i64 %own, i32 0)
  %place = inttoptr i64 %first to ptr addrspace(1)
  store i32 1, ptr addrspace(1) %place
  ret void
}

define spir_kernel void @in_assembly(ptr addrspace(1) %addresses) {
  %place = load i64, ptr addrspace(1) %addresses
  call void asm sideeffect "st.global.u32 [$0], 1;", "l,~{memory}"(i64 %place)
  ret void
}

declare i64 @__sorrel_shuffle_i64(i64, i32)
