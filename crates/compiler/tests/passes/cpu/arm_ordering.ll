define void @fires(ptr %lock) {
  %ticket = atomicrmw add ptr %lock, i32 1 monotonic
  %seen = load atomic i32, ptr %lock monotonic, align 4
  %pair = cmpxchg ptr %lock, i32 %seen, i32 %ticket monotonic monotonic
  store atomic i32 0, ptr %lock monotonic, align 4
  ret void
}

define void @keeps(ptr %data) {
  %plain = load i32, ptr %data
  store i32 %plain, ptr %data
  %strong = load atomic i32, ptr %data seq_cst, align 4
  store atomic i32 %strong, ptr %data seq_cst, align 4
  ret void
}
