@narrow = internal addrspace(3) global [5 x i32] undef
@wide = internal addrspace(3) global [16 x i32] undef
@apart = internal addrspace(3) global [4 x i32] undef

define spir_kernel void @first() {
  store <4 x i32> zeroinitializer, ptr addrspace(3) @narrow, align 4
  store i32 0, ptr addrspace(3) @wide
  ret void
}

define spir_kernel void @second() {
  store i32 0, ptr addrspace(3) @apart
  ret void
}
