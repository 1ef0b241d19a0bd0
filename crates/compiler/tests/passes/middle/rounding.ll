; The test's device has `fma` for `float`, and none for `double`.

define float @fires_on_a_licence_to_contract(float %a, float %b, float %c) {
  %product = fmul contract float %a, %b
  %rest = fsub contract float %c, %product
  ret float %rest
}

define double @fires_on_one_expression(float %a, double %b) {
  %fused = call float @llvm.fmuladd.f32(float %a, float %a, float %a)
  %wide = fpext float %fused to double
  %apart = call double @llvm.fmuladd.f64(double %b, double %b, double %wide)
  ret double %apart
}

define float @fires_on_a_licence_for_reciprocals(float %a, float %b) {
  %quotient = fdiv arcp float %a, %b
  ret float %quotient
}

; LLVM must not reorder these later, as the code around them suggests.
define float @fires_by_taking_the_licence_away(float %a, float %b, float %c) {
  %first = fadd reassoc float %a, %b
  %second = fadd reassoc float %first, %c
  ret float %second
}

define float @keeps_strict_arithmetic(float %a, float %b, float %c) {
  %product = fmul float %a, %b
  %sum = fadd float %product, %c
  %quotient = fdiv float %sum, %a
  ret float %quotient
}
