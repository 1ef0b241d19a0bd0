define void @fires_on_one_component(ptr addrspace(1) %p, i32 %x) {
  %old = load <4 x i32>, ptr addrspace(1) %p, align 16
  %new = insertelement <4 x i32> %old, i32 %x, i64 2
  store <4 x i32> %new, ptr addrspace(1) %p, align 16
  ret void
}

define void @fires_on_a_volatile_component_that_is_chosen(ptr addrspace(3) %p, float %x, i32 %k) {
  %old = load volatile <3 x float>, ptr addrspace(3) %p, align 16
  %new = insertelement <3 x float> %old, float %x, i32 %k
  store volatile <3 x float> %new, ptr addrspace(3) %p, align 16
  ret void
}

define void @fires_on_a_swizzle(ptr addrspace(4) %p, <4 x i8> %x) {
  %old = load <4 x i8>, ptr addrspace(4) %p, align 4
  %new = shufflevector <4 x i8> %old, <4 x i8> %x, <4 x i32> <i32 5, i32 1, i32 2, i32 4>
  store <4 x i8> %new, ptr addrspace(4) %p, align 4
  ret void
}

define void @keeps_private_memory(ptr %p, i32 %x) {
  %old = load <4 x i32>, ptr %p, align 16
  %new = insertelement <4 x i32> %old, i32 %x, i64 2
  store <4 x i32> %new, ptr %p, align 16
  ret void
}

define void @keeps_a_store_that_undoes_another(ptr addrspace(1) %p, i32 %x) {
  %old = load <4 x i32>, ptr addrspace(1) %p, align 16
  store i32 0, ptr addrspace(1) %p, align 4
  %new = insertelement <4 x i32> %old, i32 %x, i64 2
  store <4 x i32> %new, ptr addrspace(1) %p, align 16
  ret void
}

define void @keeps_a_copy_from_elsewhere(ptr addrspace(1) %p, ptr addrspace(1) %q, i32 %x) {
  %old = load <4 x i32>, ptr addrspace(1) %q, align 16
  %new = insertelement <4 x i32> %old, i32 %x, i64 2
  store <4 x i32> %new, ptr addrspace(1) %p, align 16
  ret void
}
