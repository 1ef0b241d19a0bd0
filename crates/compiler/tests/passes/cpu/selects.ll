define float @fires(float %x) {
  %is_less = fcmp olt float %x, 0.0
  %least = select i1 %is_less, float %x, float 0.0
  ret float %least
}

define <2 x double> @fires_without_nans(<2 x double> %x, <2 x double> %y) {
  %is_greater = fcmp nnan ogt <2 x double> %x, %y
  %greatest = select <2 x i1> %is_greater, <2 x double> %x, <2 x double> %y
  ret <2 x double> %greatest
}

define float @fires_on_a_bound_that_is_not_zero(float %x) {
  %is_less = fcmp olt float %x, 1.0
  %least = select i1 %is_less, float %x, float 1.0
  ret float %least
}

define float @keeps_a_relaxed_one(float %x) {
  %is_less = fcmp olt float %x, 0.0
  %least = select nnan nsz i1 %is_less, float %x, float 0.0
  ret float %least
}

define float @keeps_a_choice_of_other_values(float %x, float %y, float %z) {
  %is_less = fcmp olt float %x, 0.0
  %picked = select i1 %is_less, float %y, float %z
  ret float %picked
}
