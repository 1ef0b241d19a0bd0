define i32 @calls_twice(i32 %x) {
  %first = call i32 @helper(i32 %x)
  %second = call i32 @helper(i32 %first)
  ret i32 %second
}

define internal i32 @helper(i32 %x) {
  %next = add i32 %x, 1
  ret i32 %next
}

define void @loops(i1 %again) {
entry:
  br label %loop
loop:
  br i1 %again, label %loop, label %done
done:
  ret void
}

define void @fills(ptr %start, i64 %bytes) {
  call void @llvm.memset.p0.i64(ptr %start, i8 0, i64 %bytes, i1 false)
  ret void
}
