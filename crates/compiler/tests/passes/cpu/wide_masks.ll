define <8 x i32> @fires_on_a_mask(<8 x i32> %a, <8 x i32> %b, i1 %both) {
entry:
  %less = icmp slt <8 x i32> %a, %b
  br i1 %both, label %narrow, label %join
narrow:
  %positive = icmp sgt <8 x i32> %a, zeroinitializer
  %fewer = and <8 x i1> %less, %positive
  br label %join
join:
  %mask = phi <8 x i1> [ %less, %entry ], [ %fewer, %narrow ]
  %result = select <8 x i1> %mask, <8 x i32> %a, <8 x i32> %b
  ret <8 x i32> %result
}

define i32 @keeps_a_scalar_condition(i32 %a, i32 %b, i1 %both) {
entry:
  %less = icmp slt i32 %a, %b
  br i1 %both, label %narrow, label %join
narrow:
  %positive = icmp sgt i32 %a, zeroinitializer
  %fewer = and i1 %less, %positive
  br label %join
join:
  %mask = phi i1 [ %less, %entry ], [ %fewer, %narrow ]
  %result = select i1 %mask, i32 %a, i32 %b
  ret i32 %result
}

define <8 x double> @fires_but_leaves_a_choice_of_doubles_to_its_comparison(<8 x double> %a, <8 x double> %b) {
entry:
  %less = fcmp olt <8 x double> %a, %b
  %least = select <8 x i1> %less, <8 x double> %a, <8 x double> %b
  br label %later
later:
  %result = select <8 x i1> %less, <8 x double> %b, <8 x double> %least
  ret <8 x double> %result
}
