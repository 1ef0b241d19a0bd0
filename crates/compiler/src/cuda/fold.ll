
; A reduction or scan over a warp's active lanes. This is a template: the words in capitals stand for
; the type's suffix, the type, and the integer of its size. `warp.rs` supplies `warp.combine` and
; `warp.identity`.

define TYPE @__sorrel_fold_NAME(TYPE %value, i32 %operation, i32 %form) {
entry:
  %mask = call i32 @warp.lanes()
  %lane = call i32 @llvm.nvvm.read.ptx.sreg.laneid()
  %whole = icmp eq i32 %mask, -1
  %reduces = icmp eq i32 %form, 0
  %below = call i32 @llvm.nvvm.read.ptx.sreg.lanemask.lt()
  br i1 %whole, label %full, label %partial

full:
  %full.1 = call TYPE @warp.step.NAME(TYPE %value, i32 %operation, i1 %reduces, i32 %lane, i32 1)
  %full.2 = call TYPE @warp.step.NAME(TYPE %full.1, i32 %operation, i1 %reduces, i32 %lane, i32 2)
  %full.4 = call TYPE @warp.step.NAME(TYPE %full.2, i32 %operation, i1 %reduces, i32 %lane, i32 4)
  %full.8 = call TYPE @warp.step.NAME(TYPE %full.4, i32 %operation, i1 %reduces, i32 %lane, i32 8)
  %full.16 = call TYPE @warp.step.NAME(TYPE %full.8, i32 %operation, i1 %reduces, i32 %lane, i32 16)
  br i1 %reduces, label %done, label %scanned

; Each lane points to the active lane before it, and each round doubles the pointers' reach.
partial:
  %earlier = and i32 %mask, %below
  %first.source = call i32 @warp.highest(i32 %earlier)
  br label %round

round:
  %sum = phi TYPE [ %value, %partial ], [ %next.sum, %round ]
  %source = phi i32 [ %first.source, %partial ], [ %next.source, %round ]
  %other = call TYPE @warp.take.NAME(i32 %mask, TYPE %sum, i32 %source)
  %further = call i32 @warp.read.i32(i32 %mask, i32 %source, i32 %source)
  %joined = call TYPE @warp.combine.NAME(TYPE %other, TYPE %sum, i32 %operation)
  %has.source = icmp sge i32 %source, 0
  %next.sum = select i1 %has.source, TYPE %joined, TYPE %sum
  %next.source = select i1 %has.source, i32 %further, i32 -1
  %unfinished = icmp sge i32 %next.source, 0
  %again = call i1 @llvm.nvvm.vote.any.sync(i32 %mask, i1 %unfinished)
  br i1 %again, label %round, label %scanned

scanned:
  %inclusive = phi TYPE [ %full.16, %full ], [ %next.sum, %round ]
  %is.inclusive = icmp eq i32 %form, 1
  br i1 %is.inclusive, label %done, label %shift

shift:
  %before = and i32 %mask, %below
  %covered = select i1 %reduces, i32 %mask, i32 %before
  %last = call i32 @warp.highest(i32 %covered)
  %total = call TYPE @warp.take.NAME(i32 %mask, TYPE %inclusive, i32 %last)
  %identity = call TYPE @warp.identity.NAME(i32 %operation)
  %is.empty = icmp eq i32 %covered, 0
  %shifted = select i1 %is.empty, TYPE %identity, TYPE %total
  br label %done

done:
  %result = phi TYPE [ %full.16, %full ], [ %inclusive, %scanned ], [ %shifted, %shift ]
  ret TYPE %result
}

; One round on a whole warp: a butterfly for a reduction, and a shift for a scan.
define internal TYPE @warp.step.NAME(TYPE %sum, i32 %operation, i1 %reduces, i32 %lane, i32 %reach) {
  %across = xor i32 %lane, %reach
  %behind = sub i32 %lane, %reach
  %source = select i1 %reduces, i32 %across, i32 %behind
  %other = call TYPE @warp.take.NAME(i32 -1, TYPE %sum, i32 %source)
  %joined = call TYPE @warp.combine.NAME(TYPE %other, TYPE %sum, i32 %operation)
  %has.source = icmp sge i32 %source, 0
  %result = select i1 %has.source, TYPE %joined, TYPE %sum
  ret TYPE %result
}

define internal TYPE @warp.take.NAME(i32 %mask, TYPE %value, i32 %lane) {
  %bits = bitcast TYPE %value to BITS
  %read = call BITS @warp.read.BITS(i32 %mask, BITS %bits, i32 %lane)
  %result = bitcast BITS %read to TYPE
  ret TYPE %result
}

declare TYPE @warp.combine.NAME(TYPE, TYPE, i32)
declare TYPE @warp.identity.NAME(i32)
