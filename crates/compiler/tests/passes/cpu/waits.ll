declare i32 @__sorrel_shuffle_i32(i32, i32)

define void @fires_on_a_loop_that_polls(ptr addrspace(1) %flag) {
entry:
  br label %loop
loop:
  %seen = load volatile i32, ptr addrspace(1) %flag
  %again = icmp eq i32 %seen, 0
  br i1 %again, label %loop, label %done
done:
  ret void
}

define void @fires_on_a_shuffle_in_a_loop(ptr addrspace(1) %flag) {
entry:
  br label %loop
loop:
  %seen = call i32 @__sorrel_shuffle_i32(i32 1, i32 0)
  %again = icmp eq i32 %seen, 0
  br i1 %again, label %loop, label %done
done:
  ret void
}

define void @keeps_a_plain_load(ptr addrspace(1) %flag) {
entry:
  br label %loop
loop:
  %seen = load i32, ptr addrspace(1) %flag
  %again = icmp eq i32 %seen, 0
  br i1 %again, label %loop, label %done
done:
  ret void
}

define i32 @keeps_a_volatile_load_outside_any_loop(ptr addrspace(1) %flag) {
  %seen = load volatile i32, ptr addrspace(1) %flag
  ret i32 %seen
}
