declare float @_Z4sqrtf(float)
declare float @_Z10native_logf(float)
declare float @_Z3logf(float)
declare double @_Z4sqrtd(double)

define float @fires_on_a_root_and_a_quotient(float %x) {
  %root = call float @_Z4sqrtf(float %x)
  %quotient = fdiv float %x, %root
  ret float %quotient
}

define float @fires_on_a_native_function(float %x) {
  %result = call float @_Z10native_logf(float %x)
  ret float %result
}

define float @keeps_the_full_function(float %x) {
  %result = call float @_Z3logf(float %x)
  ret float %result
}

define double @keeps_double_precision(double %x) {
  %root = call double @_Z4sqrtd(double %x)
  %quotient = fdiv double %x, %root
  ret double %quotient
}
