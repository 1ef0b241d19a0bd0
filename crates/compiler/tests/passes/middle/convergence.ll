declare void @__sorrel_barrier()

define i32 @fires_on_plain_code(i32 %x) convergent {
  ret i32 %x
}

define void @fires_on_the_caller_of_a_function_that_waits() {
  call void @keeps_a_barrier()
  ret void
}

define void @keeps_a_barrier() convergent {
  call void @__sorrel_barrier()
  ret void
}

define void @keeps_assembly_that_may_wait() convergent {
  call void asm sideeffect "bar.sync 1;", ""() convergent
  ret void
}
