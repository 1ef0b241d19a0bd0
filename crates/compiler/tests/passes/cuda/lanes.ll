declare i64 @__sorrel_local_id(i32)
declare i32 @warp.lanes()

define void @by_id(ptr addrspace(1) %out, i64 %limit) {
entry:
  %id = call i64 @__sorrel_local_id(i32 0)
  %is_low = icmp ult i64 %id, 5
  br i1 %is_low, label %side, label %join
side:
  %mask = call i32 @warp.lanes()
  store i32 %mask, ptr addrspace(1) %out
  br label %join
join:
  ret void
}

define void @by_argument(ptr addrspace(1) %out, i64 %limit) {
entry:
  %id = call i64 @__sorrel_local_id(i32 0)
  %is_low = icmp ult i64 %limit, 5
  br i1 %is_low, label %side, label %join
side:
  %mask = call i32 @warp.lanes()
  store i32 %mask, ptr addrspace(1) %out
  br label %join
join:
  ret void
}

define void @after_the_join(ptr addrspace(1) %out, i64 %limit) {
entry:
  %id = call i64 @__sorrel_local_id(i32 0)
  %is_low = icmp ult i64 %id, 5
  br i1 %is_low, label %side, label %join
side:
  store i32 0, ptr addrspace(1) %out
  br label %join
join:
  %mask = call i32 @warp.lanes()
  store i32 %mask, ptr addrspace(1) %out
  ret void
}

declare i32 @__sorrel_sub_group_local_id()

define spir_kernel void @by_lane(ptr addrspace(1) %out) {
entry:
  %id = call i32 @__sorrel_sub_group_local_id()
  %is_low = icmp ult i32 %id, 5
  br i1 %is_low, label %side, label %join
side:
  %mask = call i32 @warp.lanes()
  store i32 %mask, ptr addrspace(1) %out
  br label %join
join:
  ret void
}

declare i32 @__sorrel_sub_group_id()

define spir_kernel void @by_sub_group(ptr addrspace(1) %out) {
entry:
  %id = call i32 @__sorrel_sub_group_id()
  %is_low = icmp ult i32 %id, 5
  br i1 %is_low, label %side, label %join
side:
  %mask = call i32 @warp.lanes()
  store i32 %mask, ptr addrspace(1) %out
  br label %join
join:
  ret void
}

define spir_kernel void @by_clock(ptr addrspace(1) %out) {
entry:
  %time = call i64 @llvm.readcyclecounter()
  %is_early = icmp ult i64 %time, 5
  br i1 %is_early, label %side, label %join
side:
  %mask = call i32 @warp.lanes()
  store i32 %mask, ptr addrspace(1) %out
  br label %join
join:
  ret void
}
