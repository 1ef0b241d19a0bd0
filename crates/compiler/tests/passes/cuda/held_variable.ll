@node = internal addrspace(1) global i32 1, align 512
@head = internal addrspace(1) global ptr addrspace(1) @node

define i64 @address() {
  %bits = load i64, ptr addrspace(1) @head
  ret i64 %bits
}
