define <16 x i32> @fires_on_logic(<16 x i1> %mask, <16 x i32> %a, <16 x i32> %b) {
  %merged = xor <16 x i32> %a, %b
  %result = select <16 x i1> %mask, <16 x i32> %merged, <16 x i32> %b
  ret <16 x i32> %result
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
