; The sub-group primitives on a warp. Each acts on the lanes that reach it together, and waits
; for them. `lanes.rs` works out which those are.

declare i32 @warp.lanes()
declare i32 @__sorrel_max_sub_group_size()

; The warp's lane at which this thread's sub-group starts. It folds to 0 where that is the whole warp.
define internal i32 @warp.start() {
  %lane = call range(i32 0, 32) i32 @llvm.nvvm.read.ptx.sreg.laneid()
  %size = call i32 @__sorrel_max_sub_group_size()
  %high.bits = sub i32 32, %size
  %start = and i32 %lane, %high.bits
  ret i32 %start
}

; The warp's lane for a sub-group's. The shuffle itself ignores all but the lowest five bits.
define internal i32 @warp.source(i32 %lane) {
  %size = call i32 @__sorrel_max_sub_group_size()
  %high.bits = sub i32 32, %size
  %low.bits = xor i32 %high.bits, -1
  %within = and i32 %lane, %low.bits
  %start = call i32 @warp.start()
  %source = or i32 %start, %within
  ret i32 %source
}

define void @__sorrel_sub_group_barrier() {
  %mask = call i32 @warp.lanes()
  call void @llvm.nvvm.bar.warp.sync(i32 %mask)
  ret void
}

define i64 @__sorrel_ballot(i1 zeroext %predicate) {
  %mask = call i32 @warp.lanes()
  %bits = call i32 @llvm.nvvm.vote.ballot.sync(i32 %mask, i1 %predicate)
  %start = call i32 @warp.start()
  %own = lshr i32 %bits, %start
  %wide = zext i32 %own to i64
  ret i64 %wide
}

define i32 @__sorrel_shuffle_i32(i32 %value, i32 %lane) {
  %mask = call i32 @warp.lanes()
  %source = call i32 @warp.source(i32 %lane)
  %result = call i32 @warp.read.i32(i32 %mask, i32 %value, i32 %source)
  ret i32 %result
}

define i64 @__sorrel_shuffle_i64(i64 %value, i32 %lane) {
  %mask = call i32 @warp.lanes()
  %source = call i32 @warp.source(i32 %lane)
  %result = call i64 @warp.read.i64(i32 %mask, i64 %value, i32 %source)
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
