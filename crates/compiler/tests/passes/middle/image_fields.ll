declare i64 @__sorrel_image_field(i64, i32, i32)
declare i64 @__sorrel_global_id(i32)

define i64 @fires_on_a_field_of_four_bytes(i64 %image) {
  %field = call i64 @__sorrel_image_field(i64 %image, i32 24, i32 4)
  ret i64 %field
}

define i64 @keeps_another_primitive() {
  %id = call i64 @__sorrel_global_id(i32 0)
  ret i64 %id
}
