define <4 x float> @fires(<4 x float> %x, <4 x float> %low, <4 x float> %high) {
  %raised = call <4 x float> @llvm.maxnum.v4f32(<4 x float> %x, <4 x float> %low)
  %clamped = call <4 x float> @llvm.minnum.v4f32(<4 x float> %raised, <4 x float> %high)
  ret <4 x float> %clamped
}

define double @fires_with_its_flags(double %x, double %y) {
  %least = call nnan double @llvm.minnum.f64(double %x, double %y)
  ret double %least
}

define float @keeps_one_that_gives_nan(float %x, float %y) {
  %least = call float @llvm.minimum.f32(float %x, float %y)
  ret float %least
}
