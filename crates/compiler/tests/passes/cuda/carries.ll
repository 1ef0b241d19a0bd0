define i64 @fires_on_a_carry(i64 %low, i64 %term, i64 %high) {
  %sum = add i64 %low, %term
  %wraps = icmp ult i64 %sum, %term
  %carry = zext i1 %wraps to i64
  %result = add i64 %high, %carry
  ret i64 %result
}

define i64 @keeps_a_comparison_with_another_value(i64 %low, i64 %term, i64 %high) {
  %sum = add i64 %low, %term
  %wraps = icmp ult i64 %sum, %high
  %carry = zext i1 %wraps to i64
  %result = add i64 %high, %carry
  ret i64 %result
}

define i32 @keeps_32_bits(i32 %low, i32 %term, i32 %high) {
  %sum = add i32 %low, %term
  %wraps = icmp ult i32 %sum, %term
  %carry = zext i1 %wraps to i32
  %result = add i32 %high, %carry
  ret i32 %result
}

define i64 @keeps_clear_of_the_programs_own_flag(i64 %low, i64 %term, i64 %high) {
  %own = call i64 asm sideeffect "add.cc.u64 $0, $1, $1;", "=l,l"(i64 %low)
  %sum = add i64 %low, %term
  %wraps = icmp ult i64 %sum, %term
  %carry = zext i1 %wraps to i64
  %result = add i64 %high, %carry
  ret i64 %result
}
