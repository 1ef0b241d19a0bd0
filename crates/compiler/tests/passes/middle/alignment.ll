@page = internal addrspace(3) global i32 undef, align 4096
@line = internal addrspace(3) global i32 undef, align 64

define void @fires_on_a_page() {
  %own = alloca i32, align 4096
  store i32 1, ptr %own
  store i32 2, ptr addrspace(3) @page
  ret void
}

define void @keeps_a_cache_line() {
  %own = alloca i32, align 64
  store i32 1, ptr %own
  store i32 2, ptr addrspace(3) @line
  ret void
}
