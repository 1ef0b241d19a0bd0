declare i64 @takes_a_handle(i64)

; SPIR 1.2 has a pointer where the library has a handle.
define i64 @fires_on_a_pointer(ptr addrspace(1) %image) nounwind {
  %result = call i64 @takes_a_handle(ptr addrspace(1) %image)
  ret i64 %result
}

define i32 @fires_on_a_struct_by_value(ptr byval([2 x i32]) %pair) nounwind {
  %first = load i32, ptr %pair
  ret i32 %first
}

define i64 @keeps_a_call_that_matches(i64 %image) nounwind {
  %result = call i64 @takes_a_handle(i64 %image)
  ret i64 %result
}
