define i32 @fires_on_a_scalar(<4 x i32> %v, <4 x i32> %w, i32 %x, i32 %y) {
  %v0 = extractelement <4 x i32> %v, i64 0
  %any0 = icmp eq i32 %v0, %x
  %v1 = extractelement <4 x i32> %v, i64 1
  %t1 = icmp eq i32 %v1, %x
  %any1 = select i1 %any0, i1 true, i1 %t1
  %v2 = extractelement <4 x i32> %v, i64 2
  %t2 = icmp eq i32 %v2, %x
  %any2 = select i1 %any1, i1 true, i1 %t2
  %v3 = extractelement <4 x i32> %v, i64 3
  %t3 = icmp eq i32 %v3, %x
  %any3 = select i1 %any2, i1 true, i1 %t3
  br i1 %any3, label %yes, label %no
yes:
  ret i32 1
no:
  ret i32 0
}

define i32 @fires_on_two_vectors(<4 x i32> %v, <4 x i32> %w, i32 %x, i32 %y) {
  %v0 = extractelement <4 x i32> %v, i64 0
  %w0 = extractelement <4 x i32> %w, i64 0
  %any0 = icmp eq i32 %v0, %w0
  %v1 = extractelement <4 x i32> %v, i64 1
  %w1 = extractelement <4 x i32> %w, i64 1
  %t1 = icmp eq i32 %v1, %w1
  %any1 = select i1 %any0, i1 true, i1 %t1
  %v2 = extractelement <4 x i32> %v, i64 2
  %w2 = extractelement <4 x i32> %w, i64 2
  %t2 = icmp eq i32 %v2, %w2
  %any2 = select i1 %any1, i1 true, i1 %t2
  %v3 = extractelement <4 x i32> %v, i64 3
  %w3 = extractelement <4 x i32> %w, i64 3
  %t3 = icmp eq i32 %v3, %w3
  %any3 = select i1 %any2, i1 true, i1 %t3
  br i1 %any3, label %yes, label %no
yes:
  ret i32 1
no:
  ret i32 0
}

define i32 @keeps_three_lanes(<4 x i32> %v, <4 x i32> %w, i32 %x, i32 %y) {
  %v0 = extractelement <4 x i32> %v, i64 0
  %any0 = icmp eq i32 %v0, %x
  %v1 = extractelement <4 x i32> %v, i64 1
  %t1 = icmp eq i32 %v1, %x
  %any1 = select i1 %any0, i1 true, i1 %t1
  %v2 = extractelement <4 x i32> %v, i64 2
  %t2 = icmp eq i32 %v2, %x
  %any2 = select i1 %any1, i1 true, i1 %t2
  br i1 %any2, label %yes, label %no
yes:
  ret i32 1
no:
  ret i32 0
}

define i32 @keeps_two_scalars(<4 x i32> %v, <4 x i32> %w, i32 %x, i32 %y) {
  %v0 = extractelement <4 x i32> %v, i64 0
  %any0 = icmp eq i32 %v0, %x
  %v1 = extractelement <4 x i32> %v, i64 1
  %t1 = icmp eq i32 %v1, %x
  %any1 = select i1 %any0, i1 true, i1 %t1
  %v2 = extractelement <4 x i32> %v, i64 2
  %t2 = icmp eq i32 %v2, %y
  %any2 = select i1 %any1, i1 true, i1 %t2
  %v3 = extractelement <4 x i32> %v, i64 3
  %t3 = icmp eq i32 %v3, %x
  %any3 = select i1 %any2, i1 true, i1 %t3
  br i1 %any3, label %yes, label %no
yes:
  ret i32 1
no:
  ret i32 0
}

define i32 @keeps_a_lane_that_comes_twice(<4 x i32> %v, <4 x i32> %w, i32 %x, i32 %y) {
  %v0 = extractelement <4 x i32> %v, i64 0
  %any0 = icmp eq i32 %v0, %x
  %v1 = extractelement <4 x i32> %v, i64 1
  %t1 = icmp eq i32 %v1, %x
  %any1 = select i1 %any0, i1 true, i1 %t1
  %v2 = extractelement <4 x i32> %v, i64 1
  %t2 = icmp eq i32 %v2, %x
  %any2 = select i1 %any1, i1 true, i1 %t2
  %v3 = extractelement <4 x i32> %v, i64 3
  %t3 = icmp eq i32 %v3, %x
  %any3 = select i1 %any2, i1 true, i1 %t3
  br i1 %any3, label %yes, label %no
yes:
  ret i32 1
no:
  ret i32 0
}
