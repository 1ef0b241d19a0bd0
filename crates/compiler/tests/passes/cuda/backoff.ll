define i32 @fires_on_a_sum(ptr addrspace(1) %sum) {
entry:
  br label %retry

retry:
  %expected = phi i32 [ 0, %entry ], [ %seen, %retry ]
  %new = add i32 %expected, 3
  %outcome = cmpxchg ptr addrspace(1) %sum, i32 %expected, i32 %new acq_rel acquire
  %seen = extractvalue { i32, i1 } %outcome, 0
  %is_done = extractvalue { i32, i1 } %outcome, 1
  br i1 %is_done, label %done, label %retry

done:
  ret i32 %seen
}

define i32 @keeps_a_search(ptr addrspace(1) %sum) {
entry:
  br label %retry

retry:
  %expected = phi i32 [ 0, %entry ], [ %seen, %retry ]
  %new = add i32 %expected, 3
  %slot = getelementptr i32, ptr addrspace(1) %sum, i32 %new
  %outcome = cmpxchg ptr addrspace(1) %slot, i32 %expected, i32 %new acq_rel acquire
  %seen = extractvalue { i32, i1 } %outcome, 0
  %is_done = extractvalue { i32, i1 } %outcome, 1
  br i1 %is_done, label %done, label %retry

done:
  ret i32 %seen
}

define i32 @keeps_local_memory(ptr addrspace(3) %sum) {
entry:
  br label %retry

retry:
  %expected = phi i32 [ 0, %entry ], [ %seen, %retry ]
  %new = add i32 %expected, 3
  %outcome = cmpxchg ptr addrspace(3) %sum, i32 %expected, i32 %new acq_rel acquire
  %seen = extractvalue { i32, i1 } %outcome, 0
  %is_done = extractvalue { i32, i1 } %outcome, 1
  br i1 %is_done, label %done, label %retry

done:
  ret i32 %seen
}

define i32 @keeps_a_counted_loop(ptr addrspace(1) %sum) {
entry:
  br label %retry

retry:
  %expected = phi i32 [ 0, %entry ], [ %new, %retry ]
  %new = add i32 %expected, 3
  %outcome = cmpxchg ptr addrspace(1) %sum, i32 %expected, i32 %new acq_rel acquire
  %seen = extractvalue { i32, i1 } %outcome, 0
  %is_done = icmp eq i32 %new, 30
  br i1 %is_done, label %done, label %retry

done:
  ret i32 %seen
}
