define <8 x i32> @fires(ptr %from, <8 x i1> %mask, <8 x i32> %sums) {
  %loaded = call <8 x i32> @llvm.masked.load.v8i32.p0(ptr align 4 %from, <8 x i1> %mask, <8 x i32> poison)
  %added = add <8 x i32> %loaded, %sums
  %kept = select <8 x i1> %mask, <8 x i32> %added, <8 x i32> %sums
  ret <8 x i32> %kept
}

define <8 x i32> @keeps_a_whole_load(ptr %from, <8 x i1> %mask, <8 x i32> %sums) {
  %loaded = load <8 x i32>, ptr %from, align 4
  %added = add <8 x i32> %loaded, %sums
  %kept = select <8 x i1> %mask, <8 x i32> %added, <8 x i32> %sums
  ret <8 x i32> %kept
}
