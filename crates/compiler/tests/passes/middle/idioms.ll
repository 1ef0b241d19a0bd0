define ptr addrspace(1) @fires_on_an_unsigned_offset(ptr addrspace(1) %data, i64 %step) {
  %next = getelementptr inbounds nuw i32, ptr addrspace(1) %data, i64 %step
  ret ptr addrspace(1) %next
}

declare noundef i32 @shuffle(i32 noundef)

define i32 @fires_on_a_value_that_may_be_unset(ptr %variable) {
  %value = load i32, ptr %variable, !noundef !{}
  %shared = call noundef i32 @shuffle(i32 noundef %value)
  ret i32 %shared
}

define ptr addrspace(1) @keeps_a_signed_offset(ptr addrspace(1) %data, i64 %step) {
  %next = getelementptr inbounds i32, ptr addrspace(1) %data, i64 %step
  ret ptr addrspace(1) %next
}
