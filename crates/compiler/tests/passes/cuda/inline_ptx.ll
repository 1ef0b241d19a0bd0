; Clang calls each statement convergent.

define i32 @fires_on_arithmetic(i32 %x) {
  %bits = call i32 asm "brev.b32 $0, $1;", "=r,r"(i32 %x) convergent
  ret i32 %bits
}

define i32 @fires_on_a_carry(i32 %x) {
  %low = call i32 asm "add.cc.u32 $0, $1, $1;", "=r,r"(i32 %x) convergent
  %high = call i32 asm "addc.u32 $0, 0, 0;", "=r"() convergent
  ret i32 %high
}

define i32 @keeps_a_shuffle(i32 %x) {
  %other = call i32 asm "shfl.sync.bfly.b32 $0, $1, 1, 31, -1;", "=r,r"(i32 %x) convergent
  ret i32 %other
}
