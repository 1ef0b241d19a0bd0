declare <2 x half> @_Z3madDv2_DhS_S_(<2 x half>, <2 x half>, <2 x half>)
declare half @llvm.fmuladd.f16(half, half, half)
declare i32 @_Z20dot_4x8packed_us_intjj(i32, i32)

define <2 x half> @fires_on_mad(<2 x half> %x) {
  %result = call <2 x half> @_Z3madDv2_DhS_S_(<2 x half> %x, <2 x half> %x, <2 x half> %x)
  ret <2 x half> %result
}

define half @fires_on_a_contraction(half %x) {
  %result = call half @llvm.fmuladd.f16(half %x, half %x, half %x)
  ret half %result
}

define i32 @fires_on_a_dot_product(i32 %x, i32 %y) {
  %result = call i32 @_Z20dot_4x8packed_us_intjj(i32 %x, i32 %y)
  ret i32 %result
}

define half @keeps_two_roundings(half %x) {
  %product = fmul half %x, %x
  %result = fadd half %product, %x
  ret half %result
}
