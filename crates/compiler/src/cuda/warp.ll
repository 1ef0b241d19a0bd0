; The sub-group primitives on a warp. Each acts on the lanes that reach it together, and waits
; for them. `lanes.rs` works out which those are.

declare i32 @warp.lanes()

define void @__sorrel_sub_group_barrier() {
  %mask = call i32 @warp.lanes()
  call void @llvm.nvvm.bar.warp.sync(i32 %mask)
  ret void
}

define i64 @__sorrel_ballot(i1 zeroext %predicate) {
  %mask = call i32 @warp.lanes()
  %bits = call i32 @llvm.nvvm.vote.ballot.sync(i32 %mask, i1 %predicate)
  %wide = zext i32 %bits to i64
  ret i64 %wide
}

define i32 @__sorrel_shuffle_i32(i32 %value, i32 %lane) {
  %mask = call i32 @warp.lanes()
  %result = call i32 @warp.read.i32(i32 %mask, i32 %value, i32 %lane)
  ret i32 %result
}

define i64 @__sorrel_shuffle_i64(i64 %value, i32 %lane) {
  %mask = call i32 @warp.lanes()
  %result = call i64 @warp.read.i64(i32 %mask, i64 %value, i32 %lane)
  ret i64 %result
}

define internal i32 @warp.read.i32(i32 %mask, i32 %value, i32 %lane) {
  %result = call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 %mask, i32 %value, i32 %lane, i32 31)
  ret i32 %result
}

define internal i64 @warp.read.i64(i32 %mask, i64 %value, i32 %lane) {
  %halves = bitcast i64 %value to <2 x i32>
  %low = extractelement <2 x i32> %halves, i32 0
  %high = extractelement <2 x i32> %halves, i32 1
  %new.low = call i32 @warp.read.i32(i32 %mask, i32 %low, i32 %lane)
  %new.high = call i32 @warp.read.i32(i32 %mask, i32 %high, i32 %lane)
  %half = insertelement <2 x i32> poison, i32 %new.low, i32 0
  %both = insertelement <2 x i32> %half, i32 %new.high, i32 1
  %result = bitcast <2 x i32> %both to i64
  ret i64 %result
}

; The highest lane of a mask, or -1.
define internal i32 @warp.highest(i32 %mask) {
  %zeros = call i32 @llvm.ctlz.i32(i32 %mask, i1 false)
  %lane = sub i32 31, %zeros
  ret i32 %lane
}
