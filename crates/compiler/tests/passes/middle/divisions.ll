define i32 @fires_on_a_signed_quotient(i32 %a, i32 %b) {
  %result = sdiv i32 %a, %b
  ret i32 %result
}

define i32 @fires_on_an_unsigned_remainder(i32 %a, i32 %b) {
  %result = urem i32 %a, %b
  ret i32 %result
}

define i32 @fires_on_minus_one(i32 %a, i32 %b) {
  %result = srem i32 %a, -1
  ret i32 %result
}

define i32 @keeps_a_positive_constant(i32 %a, i32 %b) {
  %result = sdiv i32 %a, 7
  ret i32 %result
}
