define void @in_helper() {
  call void @helper()
  ret void
}

define internal void @helper() {
  call void asm sideeffect "membar.gl;", ""()
  ret void
}

define void @empty() {
  call void asm sideeffect " ", "~{memory}"()
  ret void
}

define float @empty_with_float_register(float %value) {
  %same = call float asm sideeffect "", "=fr,0"(float %value)
  ret float %same
}

define void @x86() {
  call void asm sideeffect "pause", ""()
  ret void
}

define i32 @result_in_edx() {
  %sign = call i32 asm "cltd", "=dr"()
  ret i32 %sign
}
