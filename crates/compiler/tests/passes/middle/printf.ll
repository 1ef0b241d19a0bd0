@format = internal addrspace(2) constant [3 x i8] c"%d\00"

declare i32 @printf(ptr addrspace(2), ...)
declare i32 @report(ptr addrspace(2), ...)

define i32 @fires_on_printf(i32 %number) {
  %status = call i32 (ptr addrspace(2), ...) @printf(ptr addrspace(2) @format, i32 %number)
  ret i32 %status
}

define i32 @keeps_another_function(i32 %number) {
  %status = call i32 (ptr addrspace(2), ...) @report(ptr addrspace(2) @format, i32 %number)
  ret i32 %status
}
