declare i32 @_Z3dotDv4_hS_(<4 x i8>, <4 x i8>)
declare i32 @_Z28dot_acc_sat_4x8packed_su_intjji(i32, i32, i32)
declare float @_Z3dotDv4_fS_(<4 x float>, <4 x float>)

define i32 @fires_on_vectors(<4 x i8> %a, <4 x i8> %b) {
  %sum = call i32 @_Z3dotDv4_hS_(<4 x i8> %a, <4 x i8> %b)
  ret i32 %sum
}

define i32 @fires_on_mixed_signs(i32 %a, i32 %b, i32 %start) {
  %sum = call i32 @_Z28dot_acc_sat_4x8packed_su_intjji(i32 %a, i32 %b, i32 %start)
  ret i32 %sum
}

define float @keeps_floats(<4 x float> %a) {
  %sum = call float @_Z3dotDv4_fS_(<4 x float> %a, <4 x float> %a)
  ret float %sum
}

define i32 @_Z3dotDv4_cS_(<4 x i8> %a, <4 x i8> %b) {
  ret i32 7
}

define i32 @keeps_the_programs_own(<4 x i8> %a) {
  %sum = call i32 @_Z3dotDv4_cS_(<4 x i8> %a, <4 x i8> %a)
  ret i32 %sum
}
