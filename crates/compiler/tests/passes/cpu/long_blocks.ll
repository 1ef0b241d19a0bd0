define i32 @fires_in_a_loop(i32 %n) {
entry:
  br label %loop
loop:
  %x = phi i32 [ 1, %entry ], [ %d, %loop ]
  %a = mul i32 %x, %x
  %b = add i32 %a, %n
  %c = mul i32 %b, %b
  %d = xor i32 %c, %a
  %again = icmp ult i32 %d, %n
  br i1 %again, label %loop, label %end
end:
  ret i32 %d
}

define i32 @keeps_a_late_variable_in_the_entry(i32 %n) {
  %a = mul i32 %n, %n
  %b = add i32 %a, %n
  %c = mul i32 %b, %b
  %d = xor i32 %c, %a
  %slot = alloca i32
  store volatile i32 %d, ptr %slot
  ret i32 %d
}
