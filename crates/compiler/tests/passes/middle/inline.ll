; At low effort the budget is the program's own size, so nothing may grow but by tiny functions.

define i32 @fires_on_a_tiny_function(i32 %x) {
  %first = call i32 @tiny(i32 %x)
  %second = call i32 @tiny(i32 %first)
  ret i32 %second
}

define i32 @keeps_two_calls_of_a_larger_one(i32 %x) {
  %first = call i32 @larger(i32 %x)
  %second = call i32 @larger(i32 %first)
  ret i32 %second
}

define i32 @keeps_noinline(i32 %x) {
  %first = call i32 @pinned(i32 %x)
  %second = call i32 @pinned(i32 %first)
  ret i32 %second
}

define internal i32 @tiny(i32 %x) {
  %next = add i32 %x, 1
  ret i32 %next
}

define internal i32 @pinned(i32 %x) noinline {
  ret i32 %x
}

define internal i32 @larger(i32 %x0) {
  %x1 = mul i32 %x0, %x0
  %x2 = mul i32 %x1, %x1
  %x3 = mul i32 %x2, %x2
  %x4 = mul i32 %x3, %x3
  %x5 = mul i32 %x4, %x4
  %x6 = mul i32 %x5, %x5
  %x7 = mul i32 %x6, %x6
  %x8 = mul i32 %x7, %x7
  %x9 = mul i32 %x8, %x8
  %x10 = mul i32 %x9, %x9
  %x11 = mul i32 %x10, %x10
  %x12 = mul i32 %x11, %x11
  %x13 = mul i32 %x12, %x12
  %x14 = mul i32 %x13, %x13
  %x15 = mul i32 %x14, %x14
  %x16 = mul i32 %x15, %x15
  %x17 = mul i32 %x16, %x16
  %x18 = mul i32 %x17, %x17
  %x19 = mul i32 %x18, %x18
  %x20 = mul i32 %x19, %x19
  %x21 = mul i32 %x20, %x20
  %x22 = mul i32 %x21, %x21
  %x23 = mul i32 %x22, %x22
  %x24 = mul i32 %x23, %x23
  %x25 = mul i32 %x24, %x24
  %x26 = mul i32 %x25, %x25
  %x27 = mul i32 %x26, %x26
  %x28 = mul i32 %x27, %x27
  %x29 = mul i32 %x28, %x28
  %x30 = mul i32 %x29, %x29
  ret i32 %x30
}
