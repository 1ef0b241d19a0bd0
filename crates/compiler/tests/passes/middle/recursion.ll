define i32 @fires_on_euclid(i32 %a, i32 %b) {
entry:
  %is_done = icmp eq i32 %b, 0
  br i1 %is_done, label %done, label %again
again:
  %rest = urem i32 %a, %b
  %result = call i32 @fires_on_euclid(i32 %b, i32 %rest)
  ret i32 %result
done:
  ret i32 %a
}

define i32 @keeps_a_call_of_another(i32 %a) {
  %result = call i32 @fires_on_euclid(i32 %a, i32 6)
  ret i32 %result
}
