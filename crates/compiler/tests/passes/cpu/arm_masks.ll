define <4 x i32> @fires(i1 %more) {
  %first = insertelement <4 x i1> poison, i1 %more, i64 0
  %mask = shufflevector <4 x i1> %first, <4 x i1> poison, <4 x i32> zeroinitializer
  %wide = sext <4 x i1> %mask to <4 x i32>
  ret <4 x i32> %wide
}

define <4 x i32> @keeps_another_lane(<4 x i1> %others, i1 %more) {
  %second = insertelement <4 x i1> %others, i1 %more, i64 1
  %mask = shufflevector <4 x i1> %second, <4 x i1> poison, <4 x i32> zeroinitializer
  %wide = sext <4 x i1> %mask to <4 x i32>
  ret <4 x i32> %wide
}

define <4 x i32> @keeps_a_reversal(<4 x i1> %others, i1 %more) {
  %first = insertelement <4 x i1> %others, i1 %more, i64 0
  %mask = shufflevector <4 x i1> %first, <4 x i1> poison, <4 x i32> <i32 3, i32 2, i32 1, i32 0>
  %wide = sext <4 x i1> %mask to <4 x i32>
  ret <4 x i32> %wide
}
