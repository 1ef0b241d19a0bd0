define <2 x i32> @fires_on_the_upper_half_of_three(<3 x i32> %vector) {
  %half = shufflevector <3 x i32> %vector, <3 x i32> poison, <2 x i32> <i32 2, i32 3>
  ret <2 x i32> %half
}

define i32 @fires_on_three_bytes_as_a_word(<3 x i8> %vector) {
  %wide = shufflevector <3 x i8> %vector, <3 x i8> poison, <4 x i32> <i32 0, i32 1, i32 2, i32 poison>
  %word = bitcast <4 x i8> %wide to i32
  ret i32 %word
}

define <3 x i32> @fires_on_a_fourth_component(<3 x i32> %vector) {
  %read = extractelement <3 x i32> %vector, i64 3
  %written = insertelement <3 x i32> %vector, i32 9, i64 3
  %both = insertelement <3 x i32> %written, i32 %read, i64 0
  ret <3 x i32> %both
}

define void @keeps_the_padding_of_a_store(<3 x i32> %vector, ptr addrspace(1) %buffer) {
  %wide = shufflevector <3 x i32> %vector, <3 x i32> undef, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
  store <4 x i32> %wide, ptr addrspace(1) %buffer
  ret void
}

define float @fires_on_a_built_in_with_a_branch(float %number, i32 %count) {
  %result = call float @wrapper(float %number, i32 %count)
  ret float %result
}

define float @keeps_a_call_of_one_without(float %number) {
  %result = call float @straight(float %number)
  ret float %result
}

define float @wrapper(float %number, i32 %count) "sorrel-built-in" {
  %result = call float @branching(float %number)
  ret float %result
}

define float @branching(float %number) "sorrel-built-in" {
  %is_large = fcmp ogt float %number, 1.0
  br i1 %is_large, label %large, label %small
large:
  ret float 1.0
small:
  ret float %number
}

define float @straight(float %number) "sorrel-built-in" {
  %result = fneg float %number
  ret float %result
}
