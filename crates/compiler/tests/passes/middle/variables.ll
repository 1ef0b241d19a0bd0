@counter = addrspace(1) global i32 1
@fixed = addrspace(1) constant i64 2
@table = addrspace(2) constant i16 3
