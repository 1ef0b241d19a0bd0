@part = internal addrspace(3) global [64 x i32] undef
@table = internal addrspace(3) global [64 x i32] undef

declare void @__sorrel_barrier()

define i32 @fires_on_a_neighbours_element(i64 %id, i64 %other) {
  %own = getelementptr i32, ptr addrspace(3) @part, i64 %id
  store i32 1, ptr addrspace(3) %own, align 4
  %place = getelementptr i32, ptr addrspace(3) @part, i64 %other
  %value = load i32, ptr addrspace(3) %place, align 4
  ret i32 %value
}

define i32 @keeps_a_barrier_between(i64 %id, i64 %other) {
  %own = getelementptr i32, ptr addrspace(3) @part, i64 %id
  store i32 1, ptr addrspace(3) %own, align 4
  call void @__sorrel_barrier()
  %place = getelementptr i32, ptr addrspace(3) @part, i64 %other
  %value = load i32, ptr addrspace(3) %place, align 4
  ret i32 %value
}

define i32 @keeps_another_array(i64 %id, i64 %other) {
  %own = getelementptr i32, ptr addrspace(3) @part, i64 %id
  store i32 1, ptr addrspace(3) %own, align 4
  %place = getelementptr i32, ptr addrspace(3) @table, i64 %other
  %value = load i32, ptr addrspace(3) %place, align 4
  ret i32 %value
}

; One marker serves both loads, and the store that needs it is that of the round before.
define void @fires_round_a_loop(ptr addrspace(3) %own, i64 %left, i64 %right) {
entry:
  %first = getelementptr i32, ptr addrspace(3) %own, i64 %left
  %second = getelementptr i32, ptr addrspace(3) %own, i64 %right
  br label %loop
loop:
  %a = load i32, ptr addrspace(3) %first, align 4
  %b = load i32, ptr addrspace(3) %second, align 4
  %sum = add i32 %a, %b
  store i32 %sum, ptr addrspace(3) %own, align 4
  %again = icmp ult i32 %sum, 100
  br i1 %again, label %loop, label %done
done:
  ret void
}

define i32 @fires_on_one_word_for_all(i1 %is_first) {
entry:
  br i1 %is_first, label %write, label %read
write:
  store i32 1, ptr addrspace(3) @part, align 4
  br label %read
read:
  %value = load i32, ptr addrspace(3) @part, align 4
  ret i32 %value
}

define void @keeps_a_sum_in_its_own_element(i64 %id) {
entry:
  %own = getelementptr i32, ptr addrspace(3) @part, i64 %id
  br label %loop
loop:
  %old = load i32, ptr addrspace(3) %own, align 4
  %sum = add i32 %old, 3
  store i32 %sum, ptr addrspace(3) %own, align 4
  %again = icmp ult i32 %sum, 100
  br i1 %again, label %loop, label %done
done:
  ret void
}

define i32 @fires_on_a_word_that_one_lane_stores(i64 %warp, i1 %is_first) {
entry:
  %word = getelementptr i32, ptr addrspace(3) @part, i64 %warp
  br i1 %is_first, label %write, label %read
write:
  store i32 1, ptr addrspace(3) %word, align 4
  br label %read
read:
  %value = load i32, ptr addrspace(3) %word, align 4
  ret i32 %value
}

define void @fires_on_an_address_that_moves(i64 %id) {
entry:
  br label %loop
loop:
  %index = phi i64 [ %id, %entry ], [ %next, %loop ]
  %place = getelementptr i32, ptr addrspace(3) @part, i64 %index
  %old = load i32, ptr addrspace(3) %place, align 4
  %sum = add i32 %old, 3
  store i32 %sum, ptr addrspace(3) %place, align 4
  %next = add i64 %index, 1
  %again = icmp ult i64 %next, 64
  br i1 %again, label %loop, label %done
done:
  ret void
}

define i32 @fires_on_copies_and_atomics(ptr addrspace(1) %buffer, i64 %id, i64 %other) {
  %own = getelementptr i64, ptr addrspace(3) @part, i64 %id
  %place = getelementptr i64, ptr addrspace(3) @part, i64 %other
  call void @llvm.memcpy.p3.p1.i64(ptr addrspace(3) %own, ptr addrspace(1) %buffer, i64 8, i1 false)
  call void @llvm.memcpy.p1.p3.i64(ptr addrspace(1) %buffer, ptr addrspace(3) %place, i64 8, i1 false)
  %old = atomicrmw add ptr addrspace(3) %own, i32 1 monotonic, align 4
  %value = load i32, ptr addrspace(3) %place, align 4
  ret i32 %value
}

define i32 @fires_on_a_generic_pointer_to_local_memory(ptr addrspace(4) %part, i64 %other) {
  store i32 1, ptr addrspace(4) %part, align 4
  %place = getelementptr i32, ptr addrspace(4) %part, i64 %other
  %value = load i32, ptr addrspace(4) %place, align 4
  ret i32 %value
}

define i32 @keeps_a_generic_pointer_to_other_memory(ptr addrspace(4) %row, i64 %other) {
  store i32 1, ptr addrspace(4) %row, align 4
  %place = getelementptr i32, ptr addrspace(4) %row, i64 %other
  %value = load i32, ptr addrspace(4) %place, align 4
  ret i32 %value
}

define void @passes_generic_pointers(ptr addrspace(3) %own, ptr addrspace(1) %buffer, i64 %other) {
  %part = addrspacecast ptr addrspace(3) %own to ptr addrspace(4)
  %row = addrspacecast ptr addrspace(1) %buffer to ptr addrspace(4)
  call i32 @fires_on_a_generic_pointer_to_local_memory(ptr addrspace(4) %part, i64 %other)
  call i32 @keeps_a_generic_pointer_to_other_memory(ptr addrspace(4) %row, i64 %other)
  ret void
}
