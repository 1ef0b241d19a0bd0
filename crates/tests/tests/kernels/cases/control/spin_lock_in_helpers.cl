// The atomic operation that the loop waits for is two calls away.
//! sequential test
//! buffer int lock[1]
//! buffer int count[1]
//! run test(lock, count) global 32 local 16
//! expect count = 32
__attribute__((noinline)) int swap(global int *lock, int value) { return atomic_xchg(lock, value); }
__attribute__((noinline)) bool is_taken(global int *lock) { return swap(lock, 1) != 0; }
kernel void test(global int *lock, volatile global int *count) {
    while (is_taken(lock));
    *count += 1;
    atomic_xchg(lock, 0);
}
