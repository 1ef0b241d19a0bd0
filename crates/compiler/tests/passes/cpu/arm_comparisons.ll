define <4 x i1> @fires(<4 x float> %x, <4 x float> %y) {
  %first = fcmp olt <4 x float> %x, zeroinitializer
  %second = fcmp olt <4 x float> %y, zeroinitializer
  %either = or <4 x i1> %first, %second
  ret <4 x i1> %either
}

define i1 @keeps_other_bounds(float %x, float %y) {
  %first = fcmp olt float %x, 0.0
  %second = fcmp olt float %y, 1.0
  %either = or i1 %first, %second
  ret i1 %either
}

define i1 @keeps_results_of_arithmetic(float %x, float %y) {
  %sum = fadd float %x, %y
  %product = fmul float %x, %y
  %first = fcmp olt float %sum, 0.0
  %second = fcmp olt float %product, 0.0
  %either = or i1 %first, %second
  ret i1 %either
}

define <8 x i1> @fires_on_one_that_is_split(<8 x float> %x) {
  %halves = fcmp olt <8 x float> %x, zeroinitializer
  ret <8 x i1> %halves
}

define <4 x i1> @fires_on_a_product_that_may_go(<4 x double> %x) {
  %product = fmul <4 x double> %x, <double 1.0, double 1.0, double 2.0, double 2.0>
  %halves = fcmp olt <4 x double> %product, zeroinitializer
  ret <4 x i1> %halves
}
