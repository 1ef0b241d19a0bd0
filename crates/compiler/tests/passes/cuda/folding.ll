declare float @llvm.nvvm.div.full(float, float)
declare float @llvm.nvvm.sqrt.approx.f(float)

define float @fires_on_a_constant_divisor(float %x) {
  %quotient = call float @llvm.nvvm.div.full(float %x, float 3.0)
  ret float %quotient
}

define void @fires_on_a_counter(ptr addrspace(1) %data) {
entry:
  br label %loop
loop:
  %x = phi float [ 1.0, %entry ], [ %next, %loop ]
  %root = call float @llvm.nvvm.sqrt.approx.f(float %x)
  store volatile float %root, ptr addrspace(1) %data
  %next = fadd float %x, 1.0
  br label %loop
}

define float @keeps_what_comes_from_memory(ptr addrspace(1) %data) {
  %x = load float, ptr addrspace(1) %data
  %sum = fadd float %x, 1.0
  %root = call float @llvm.nvvm.sqrt.approx.f(float %sum)
  %quotient = call float @llvm.nvvm.div.full(float 3.0, float %root)
  ret float %quotient
}
