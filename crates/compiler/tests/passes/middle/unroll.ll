; The test's budget is 1000 instructions.

define i32 @fires_on_a_small_loop(i32 %seed) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ %seed, %entry ], [ %more, %loop ]
  %more = add i32 %sum, %i
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, 8
  br i1 %again, label %loop, label %done
done:
  %result = phi i32 [ %more, %loop ]
  ret i32 %result
}

define i32 @keeps_a_long_loop(i32 %seed) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ %seed, %entry ], [ %more, %loop ]
  %more = add i32 %sum, %i
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, 200
  br i1 %again, label %loop, label %done
done:
  %result = phi i32 [ %more, %loop ]
  ret i32 %result
}

define i32 @fires_on_a_long_loop_with_a_pragma(i32 %seed) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ %seed, %entry ], [ %more, %loop ]
  %more = add i32 %sum, %i
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, 200
  br i1 %again, label %loop, label %done, !llvm.loop !0
done:
  %result = phi i32 [ %more, %loop ]
  ret i32 %result
}

define i32 @fires_on_a_long_loop_over_a_private_array(i32 %seed) {
entry:
  %array = alloca [100 x i32]
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ %seed, %entry ], [ %more, %loop ]
  %place = getelementptr i32, ptr %array, i32 %i
  store i32 %sum, ptr %place
  %more = add i32 %sum, %i
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, 100
  br i1 %again, label %loop, label %done
done:
  %result = phi i32 [ %more, %loop ]
  ret i32 %result
}

define i32 @keeps_a_pragma_past_the_budget(i32 %seed) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ %seed, %entry ], [ %more, %loop ]
  %more = add i32 %sum, %i
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, 2000
  br i1 %again, label %loop, label %done, !llvm.loop !0
done:
  %result = phi i32 [ %more, %loop ]
  ret i32 %result
}

define i32 @keeps_a_small_loop_that_forbids_it(i32 %seed) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ %seed, %entry ], [ %more, %loop ]
  %more = add i32 %sum, %i
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, 8
  br i1 %again, label %loop, label %done, !llvm.loop !2
done:
  %result = phi i32 [ %more, %loop ]
  ret i32 %result
}

define i32 @keeps_an_unknown_count(i32 %seed) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ %seed, %entry ], [ %more, %loop ]
  %more = add i32 %sum, %i
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %seed
  br i1 %again, label %loop, label %done, !llvm.loop !0
done:
  %result = phi i32 [ %more, %loop ]
  ret i32 %result
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.enable"}
!2 = distinct !{!2, !3}
!3 = !{!"llvm.loop.unroll.count", i32 1}
