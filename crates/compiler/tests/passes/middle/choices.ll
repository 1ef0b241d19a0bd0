define i32 @fires_on_a_choice_of_two(i1 %which, i32 %new) {
  %array = alloca [4 x i32]
  %index = select i1 %which, i64 1, i64 3
  %place = getelementptr i32, ptr %array, i64 %index
  store i32 %new, ptr %place
  %first = load i32, ptr %array
  ret i32 %first
}

define i32 @keeps_any_index(i64 %index) {
  %array = alloca [4 x i32]
  %place = getelementptr i32, ptr %array, i64 %index
  %value = load i32, ptr %place
  ret i32 %value
}

; Every place would be touched, so each must lie in the array.
define i32 @keeps_a_place_past_the_end(i1 %which) {
  %array = alloca [4 x i32]
  %index = select i1 %which, i64 1, i64 4
  %place = getelementptr i32, ptr %array, i64 %index
  %value = load i32, ptr %place
  ret i32 %value
}

define i32 @keeps_a_volatile_access(i1 %which) {
  %array = alloca [4 x i32]
  %index = select i1 %which, i64 1, i64 3
  %place = getelementptr i32, ptr %array, i64 %index
  %value = load volatile i32, ptr %place
  ret i32 %value
}
