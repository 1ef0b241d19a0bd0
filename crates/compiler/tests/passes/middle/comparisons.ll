define void @fires_on_a_short_run(i32 %x, ptr %p) {
  %is1 = icmp eq i32 %x, 1
  br i1 %is1, label %then1, label %test2
then1:
  store volatile i32 1, ptr %p
  br label %test2
test2:
  %is2 = icmp eq i32 %x, 2
  br i1 %is2, label %then2, label %test3
then2:
  store volatile i32 2, ptr %p
  br label %test3
test3:
  %is3 = icmp eq i32 %x, 3
  br i1 %is3, label %then3, label %test4
then3:
  store volatile i32 3, ptr %p
  br label %test4
test4:
  ret void
}

define void @keeps_a_long_run(i32 %x, ptr %p) {
  %is1 = icmp eq i32 %x, 1
  br i1 %is1, label %then1, label %test2
then1:
  store volatile i32 1, ptr %p
  br label %test2
test2:
  %is2 = icmp eq i32 %x, 2
  br i1 %is2, label %then2, label %test3
then2:
  store volatile i32 2, ptr %p
  br label %test3
test3:
  %is3 = icmp eq i32 %x, 3
  br i1 %is3, label %then3, label %test4
then3:
  store volatile i32 3, ptr %p
  br label %test4
test4:
  %is4 = icmp eq i32 %x, 4
  br i1 %is4, label %then4, label %test5
then4:
  store volatile i32 4, ptr %p
  br label %test5
test5:
  %is5 = icmp eq i32 %x, 5
  br i1 %is5, label %then5, label %test6
then5:
  store volatile i32 5, ptr %p
  br label %test6
test6:
  %is6 = icmp eq i32 %x, 6
  br i1 %is6, label %then6, label %test7
then6:
  store volatile i32 6, ptr %p
  br label %test7
test7:
  %is7 = icmp eq i32 %x, 7
  br i1 %is7, label %then7, label %test8
then7:
  store volatile i32 7, ptr %p
  br label %test8
test8:
  %is8 = icmp eq i32 %x, 8
  br i1 %is8, label %then8, label %test9
then8:
  store volatile i32 8, ptr %p
  br label %test9
test9:
  %is9 = icmp eq i32 %x, 9
  br i1 %is9, label %then9, label %test10
then9:
  store volatile i32 9, ptr %p
  br label %test10
test10:
  %is10 = icmp eq i32 %x, 10
  br i1 %is10, label %then10, label %test11
then10:
  store volatile i32 10, ptr %p
  br label %test11
test11:
  ret void
}
