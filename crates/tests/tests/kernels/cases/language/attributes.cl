// An attribute on a program's function does not change what a call does.
//! buffer int out[40] = 0..40
//! run test(out) global 40 local 20
//! expect out = 3..43
//! buffer int turns[20]
//! run through_alias(turns) global 20 local 20
//! expect turns = 1..20 0
__attribute__((cold, noinline)) int step_if_odd(global int *p, int odd) { return *p += odd; }
__attribute__((const, noinline)) int peek(global int *p) { return *p; }
__attribute__((pure, noinline)) int step(global int *p) { return ++*p; }

// These are the names of functions that the compiler and the library call.
int __sorrel_local_id(int x) { return x; }
int __clear_local(int x) { return x; }

kernel void test(global int *out) {
    global int *own = out + get_global_id(0);
    int before = peek(own), odd = get_local_id(0) % 2;
    if (odd) step_if_odd(own, odd);
    else __builtin_nontemporal_store(before + 1, own);
    int unused = step(own);
    *own += __sorrel_local_id(__clear_local(peek(own) - before - 1));
}

void meet(void) { barrier(CLK_LOCAL_MEM_FENCE); }
void gather(void) __attribute__((alias("meet")));

kernel void through_alias(global int *turns) {
    local int ids[20];
    ids[get_local_id(0)] = get_local_id(0);
    gather();
    turns[get_local_id(0)] = ids[(get_local_id(0) + 1) % 20];
}
