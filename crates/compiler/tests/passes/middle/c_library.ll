define float @fires_on_a_sine(float %x) {
  %result = call float @llvm.sin.f32(float %x)
  ret float %result
}

define float @keeps_an_instruction(float %x) {
  %result = call float @llvm.fabs.f32(float %x)
  ret float %result
}
