define void @fires_on_a_stride(ptr addrspace(1) %start, i64 %stride, ptr addrspace(1) %end) {
entry:
  br label %loop
loop:
  %at = phi ptr addrspace(1) [ %start, %entry ], [ %next, %loop ]
  %next = getelementptr i32, ptr addrspace(1) %at, i64 %stride
  store i32 0, ptr addrspace(1) %at
  %again = icmp ne ptr addrspace(1) %next, %end
  br i1 %again, label %loop, label %done
done:
  ret void
}

define void @keeps_a_linked_list(ptr addrspace(1) %start, i64 %stride, ptr addrspace(1) %end) {
entry:
  br label %loop
loop:
  %at = phi ptr addrspace(1) [ %start, %entry ], [ %next, %loop ]
  %next = load ptr addrspace(1), ptr addrspace(1) %at
  store i32 0, ptr addrspace(1) %at
  %again = icmp ne ptr addrspace(1) %next, %end
  br i1 %again, label %loop, label %done
done:
  ret void
}

define void @keeps_a_private_pointer(ptr %start, i64 %stride, ptr %end) {
entry:
  br label %loop
loop:
  %at = phi ptr [ %start, %entry ], [ %next, %loop ]
  %next = getelementptr i32, ptr %at, i64 %stride
  store i32 0, ptr %at
  %again = icmp ne ptr %next, %end
  br i1 %again, label %loop, label %done
done:
  ret void
}
