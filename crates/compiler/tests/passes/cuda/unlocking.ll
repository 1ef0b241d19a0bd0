define void @fires_after_a_lock(ptr addrspace(1) %lock) {
start:
  br label %loop
loop:
  %seen = atomicrmw xchg ptr addrspace(1) %lock, i32 1 monotonic
  %is_taken = icmp ne i32 %seen, 0
  br i1 %is_taken, label %loop, label %end
end:
  store i32 0, ptr addrspace(1) %lock
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  ret void
}

define void @keeps_a_plain_loop(ptr addrspace(1) %lock) {
start:
  br label %loop
loop:
  %seen = load i32, ptr addrspace(1) %lock
  %is_taken = icmp ne i32 %seen, 0
  br i1 %is_taken, label %loop, label %end
end:
  store i32 0, ptr addrspace(1) %lock
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  ret void
}
