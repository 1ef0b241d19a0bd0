declare void @use(<16 x i32>)

; The majority function, whose table is 232.
define <16 x i32> @fires_on_four_operations(<16 x i32> %a, <16 x i32> %b, <16 x i32> %c) {
  %differ = xor <16 x i32> %a, %b
  %third = and <16 x i32> %differ, %c
  %both = and <16 x i32> %a, %b
  %result = or <16 x i32> %third, %both
  ret <16 x i32> %result
}

define <4 x i64> @fires_on_a_shared_part_with_a_complement(<4 x i64> %a, <4 x i64> %b, <4 x i64> %c) {
  %other = xor <4 x i64> %a, splat (i64 -1)
  %first = and <4 x i64> %other, %b
  %result = xor <4 x i64> %first, %c
  %sum = add <4 x i64> %result, %first
  ret <4 x i64> %sum
}

define <16 x i32> @keeps_what_llvm_merges(<16 x i32> %a, <16 x i32> %b, <16 x i32> %c) {
  %differ = xor <16 x i32> %a, %b
  %result = and <16 x i32> %differ, %c
  ret <16 x i32> %result
}

define <16 x i32> @keeps_a_constant(<16 x i32> %a, <16 x i32> %b) {
  %differ = xor <16 x i32> %a, %b
  call void @use(<16 x i32> %differ)
  %result = and <16 x i32> %differ, splat (i32 255)
  ret <16 x i32> %result
}

define <16 x i32> @keeps_work_in_an_earlier_block(<16 x i32> %a, <16 x i32> %b, <16 x i32> %c) {
  %differ = xor <16 x i32> %a, %b
  call void @use(<16 x i32> %differ)
  br label %later
later:
  %result = and <16 x i32> %differ, %c
  ret <16 x i32> %result
}
