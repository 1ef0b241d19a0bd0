define i32 @fires_on_a_variable_step(ptr addrspace(1) %in, i32 %count, i32 %step) {
start:
  br label %loop
loop:
  %index = phi i32 [ 0, %start ], [ %next, %loop ]
  %sum = phi i32 [ 0, %start ], [ %more, %loop ]
  %at = getelementptr i32, ptr addrspace(1) %in, i32 %index
  %term = load i32, ptr addrspace(1) %at
  %more = add i32 %sum, %term
  %next = add nsw i32 %index, %step
  %goes_on = icmp slt i32 %next, %count
  br i1 %goes_on, label %loop, label %end
end:
  ret i32 %more
}

define i32 @keeps_a_short_body_with_a_constant_step(ptr addrspace(1) %in, i32 %count, i32 %step) {
start:
  br label %loop
loop:
  %index = phi i32 [ 0, %start ], [ %next, %loop ]
  %sum = phi i32 [ 0, %start ], [ %more, %loop ]
  %at = getelementptr i32, ptr addrspace(1) %in, i32 %index
  %term = load i32, ptr addrspace(1) %at
  %more = add i32 %sum, %term
  %next = add nsw i32 %index, 1
  %goes_on = icmp slt i32 %next, %count
  br i1 %goes_on, label %loop, label %end
end:
  ret i32 %more
}

define i32 @keeps_a_counter_that_may_wrap(ptr addrspace(1) %in, i32 %count, i32 %step) {
start:
  br label %loop
loop:
  %index = phi i32 [ 0, %start ], [ %next, %loop ]
  %sum = phi i32 [ 0, %start ], [ %more, %loop ]
  %at = getelementptr i32, ptr addrspace(1) %in, i32 %index
  %term = load i32, ptr addrspace(1) %at
  %more = add i32 %sum, %term
  %next = add i32 %index, %step
  %goes_on = icmp slt i32 %next, %count
  br i1 %goes_on, label %loop, label %end
end:
  ret i32 %more
}

define i32 @keeps_a_volatile_load(ptr addrspace(1) %in, i32 %count, i32 %step) {
start:
  br label %loop
loop:
  %index = phi i32 [ 0, %start ], [ %next, %loop ]
  %sum = phi i32 [ 0, %start ], [ %more, %loop ]
  %at = getelementptr i32, ptr addrspace(1) %in, i32 %index
  %term = load volatile i32, ptr addrspace(1) %at
  %more = add i32 %sum, %term
  %next = add nsw i32 %index, %step
  %goes_on = icmp slt i32 %next, %count
  br i1 %goes_on, label %loop, label %end
end:
  ret i32 %more
}

define i32 @keeps_a_store(ptr addrspace(1) %in, i32 %count, i32 %step) {
start:
  br label %loop
loop:
  %index = phi i32 [ 0, %start ], [ %next, %loop ]
  %sum = phi i32 [ 0, %start ], [ %more, %loop ]
  %at = getelementptr i32, ptr addrspace(1) %in, i32 %index
  %term = load i32, ptr addrspace(1) %at
  %more = add i32 %sum, %term
  store i32 %more, ptr addrspace(1) %at
  %next = add nsw i32 %index, %step
  %goes_on = icmp slt i32 %next, %count
  br i1 %goes_on, label %loop, label %end
end:
  ret i32 %more
}

define i32 @keeps_a_pragma(ptr addrspace(1) %in, i32 %count, i32 %step) {
start:
  br label %loop
loop:
  %index = phi i32 [ 0, %start ], [ %next, %loop ]
  %sum = phi i32 [ 0, %start ], [ %more, %loop ]
  %at = getelementptr i32, ptr addrspace(1) %in, i32 %index
  %term = load i32, ptr addrspace(1) %at
  %more = add i32 %sum, %term
  %next = add nsw i32 %index, %step
  %goes_on = icmp slt i32 %next, %count
  br i1 %goes_on, label %loop, label %end, !llvm.loop !0
end:
  ret i32 %more
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.disable"}
