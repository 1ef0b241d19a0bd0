declare float @_Z4sqrtf(float)
declare float @_Z11native_sqrtf(float)

define float @fires_on_a_native_function(float %x) {
  %root = call float @_Z11native_sqrtf(float %x)
  ret float %root
}

define float @keeps_a_root_and_a_quotient(float %x) {
  %root = call float @_Z4sqrtf(float %x)
  %quotient = fdiv float %x, %root
  ret float %quotient
}
