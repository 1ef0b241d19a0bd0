define <16 x i32> @fires_on_logic(<16 x i1> %mask, <16 x i32> %a, <16 x i32> %b) {
  %merged = xor <16 x i32> %a, %b
  %result = select <16 x i1> %mask, <16 x i32> %merged, <16 x i32> %b
  ret <16 x i32> %result
}

define <4 x i32> @fires_on_a_blend_of_a_part(<4 x i32> %a, <4 x i32> %b) {
  %merged = xor <4 x i32> %a, %b
  %odd = shufflevector <4 x i32> %merged, <4 x i32> poison, <4 x i32> <i32 1, i32 3, i32 poison, i32 poison>
  %result = shufflevector <4 x i32> %b, <4 x i32> %odd, <4 x i32> <i32 0, i32 4, i32 2, i32 5>
  ret <4 x i32> %result
}

define <8 x i16> @fires_on_a_lane_that_moves(<8 x i16> %a, <8 x i16> %b) {
  %merged = xor <8 x i16> %a, %b
  %lane = extractelement <8 x i16> %merged, i32 1
  %result = insertelement <8 x i16> %b, i16 %lane, i32 1
  ret <8 x i16> %result
}

define <8 x ptr> @fires_on_pointers(<8 x i1> %mask, <8 x ptr> %a, <8 x i64> %b) {
  %number = ptrtoint <8 x ptr> %a to <8 x i64>
  %merged = xor <8 x i64> %number, %b
  %pointer = inttoptr <8 x i64> %merged to <8 x ptr>
  %result = select <8 x i1> %mask, <8 x ptr> %pointer, <8 x ptr> %a
  ret <8 x ptr> %result
}

define <4 x i32> @keeps_a_shuffle_of_one_vector(<4 x i32> %a, <4 x i32> %b) {
  %merged = xor <4 x i32> %a, %b
  %result = shufflevector <4 x i32> %merged, <4 x i32> poison, <4 x i32> <i32 1, i32 0, i32 3, i32 2>
  ret <4 x i32> %result
}

define <16 x i32> @keeps_a_product(<16 x i1> %mask, <16 x i32> %a, <16 x i32> %b) {
  %merged = mul <16 x i32> %a, %b
  %result = select <16 x i1> %mask, <16 x i32> %merged, <16 x i32> %b
  ret <16 x i32> %result
}

define <16 x i32> @keeps_one_condition_for_all_lanes(i1 %mask, <16 x i32> %a, <16 x i32> %b) {
  %merged = xor <16 x i32> %a, %b
  %result = select i1 %mask, <16 x i32> %merged, <16 x i32> %b
  ret <16 x i32> %result
}
