define float @fires_on_a_read(<3 x float> %vector, i64 %index) {
  %element = extractelement <3 x float> %vector, i64 %index
  ret float %element
}

define <2 x i16> @fires_on_a_write(<2 x i16> %vector, i16 %element, i1 %index) {
  %changed = insertelement <2 x i16> %vector, i16 %element, i1 %index
  ret <2 x i16> %changed
}

define i8 @keeps_a_constant_index_and_a_long_vector(<32 x i8> %long, <4 x i32> %short) {
  %index = extractelement <4 x i32> %short, i32 2
  %element = extractelement <32 x i8> %long, i32 %index
  ret i8 %element
}
