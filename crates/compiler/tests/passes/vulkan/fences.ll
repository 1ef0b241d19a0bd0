define void @fires_on_a_total_order() {
  fence seq_cst
  ret void
}

define void @keeps_a_weaker_fence() {
  fence acq_rel
  ret void
}
