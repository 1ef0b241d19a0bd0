// See cases.rs for the format.

// case a write past a buffer
// finds access out of bounds in kernel 'test'
// finds work-item (63, 0, 0) writes 4 bytes at offset 256 of argument 0 'a', which has 256 bytes
TEST {
    a[I + FAULT] = 1; // here
}

// case a read before a buffer, in a loop
// finds work-item (0, 0, 0) reads 4 bytes at offset -4 of argument 1 'fixed'
TEST {
    for (int k = 0; k < 3 + zero; k++)
        if (I - k >= -FAULT) a[I] += fixed[I - k]; // here
}

// case a loop that runs once too often
// finds offset 256 of argument 1
// finds This happened 64 times
TEST {
    int sum = 0;
    for (int k = 0; k < 64 + zero + FAULT; k++) sum += fixed[k]; // here
    a[I] = sum;
}

// case an index far into other memory
// finds at offset 4000000 of argument 0
TEST {
    if (I == 5) a[fixed[1] * FAULT * 1000000] = 1; // here
}

// case an index that wraps around
// finds offset 17179869180 of argument 0 'a'
TEST {
    uint index = (uint)I - FAULT + zero;
    a[index] = 1; // here
}

// case a vector that is partly outside
// finds reads 16 bytes at offset 244
TEST {
    if (I < 61 + FAULT) a[I] = dot(convert_float4(vload4(0, fixed + I)), 1.0f); // here
}

// case a pointer that walks, and one of two
// finds offset 64 of argument 3 'tile', which has 64 bytes
TEST {
    int *p = I == 7 ? (int *)tile : (int *)a + I;
    for (int k = 0; k < (I == 7 ? 16 + FAULT : 1); k++) *p++ = k; // here
}

// case a local variable
// finds writes 4 bytes at offset 60 of local variable 'own', which has 60 bytes
TEST {
    local int own[16 - FAULT];
    own[L] = I; // here
    barrier(CLK_LOCAL_MEM_FENCE);
    a[I] = own[3];
}

// case a private array
// finds offset 32 of private variable 'digits', which has 32 bytes
TEST {
    int digits[8] = {0};
    digits[fixed[I] % (8 + FAULT)] = 1; // here
    a[I] = digits[fixed[2]];
}

// case a private array, at an index that the compiler can see
// finds offset 16 of private variable 'few'
void set(int *numbers, int index) {
    numbers[index] = 1; // here
}
TEST {
    int few[4] = {0};
    set(few, 3 + FAULT);
    a[I] = few[3];
}

// case a constant table
// finds of constant variable 'primes', which has 16 bytes
constant int primes[] = {2, 3, 5, 7};
TEST {
    a[I] = primes[I % (4 + FAULT)]; // here
}

// case a program-scope variable
// finds of global variable 'counts'
global int counts[4];
TEST {
    atomic_inc(&counts[I & (3 + 4 * FAULT)]); // here
}

// case a copy of a structure
// finds 96 bytes at offset 192 of argument 0
typedef struct { int numbers[24]; } Row;
TEST {
    if (I < 2 + FAULT) ((global Row *)a)[I] = *(global Row *)fixed; // here
}

// case a pointer that went through memory
// finds offset 256 of argument 0 'a'
TEST {
    global int *local pointers[16];
    pointers[L] = a + I;
    barrier(CLK_LOCAL_MEM_FENCE);
    pointers[15 - L][FAULT] = 1; // here
}

// case a function that stays out of line
// finds offset 256 of argument 0 'a'
__attribute__((noinline)) void put(global int *numbers, int index) {
    numbers[index] = 1; // here
}
TEST {
    put(a, I + FAULT);
}

// case a private array in a function that asks to stay out of line
// finds offset 16 of private variable 'few'
__attribute__((noinline)) int get(private int *numbers, int index) {
    return numbers[index]; // here
}
TEST {
    int few[4] = {1, 2, 3, I};
    a[I] = get(few, I % (4 + FAULT));
}

// case an exchange loop ends although its address is wrong
// finds atomically writes 4 bytes at offset 256
TEST {
    int seen = 0, expected;
    do {
        expected = seen;
        seen = atomic_cmpxchg(a + 63 + FAULT, expected, expected + 1); // here
    } while (seen != expected);
}

// case an asynchronous copy
// finds of argument 3 'tile'
TEST {
    event_t done = async_work_group_copy(tile, fixed, 16 + FAULT, 0); // here
    wait_group_events(1, &done);
    a[I] = tile[L];
}

// case an asynchronous copy of a box
// finds of argument 1 'fixed'
TEST {
    event_t done = async_work_group_copy_2D2D(tile, 0, fixed, 12 + FAULT, 4, 4, 4, 16, 4, 0); // here
    wait_group_events(1, &done);
    a[I] = tile[L];
}

// case a null argument
// finds null pointer in kernel 'test'
// finds reads 4 bytes at offset 12 of argument 2 'none', which is a null pointer
TEST {
    if (FAULT || none) a[I] = none[3]; // here
}

// case a null pointer that was chosen
// finds work-item (9, 0, 0) writes 4 bytes at offset 0 of a pointer, which is a null pointer
TEST {
    global int *p = FAULT && fixed[I] == 9 ? 0 : a + I;
    *p = 1; // here
}

// case a misaligned vector
// finds misaligned access
// finds reads 16 bytes at offset 4 of argument 1 'fixed', which needs an alignment of 16
TEST {
    int4 v = *(global int4 *)(fixed + zero + FAULT); // here
    a[I] = v.x + v.w;
}

// case a write to a read-only buffer
// finds write to read-only memory
// finds of argument 1 'fixed', which is read-only
TEST {
    (FAULT ? fixed : a)[I] = -1; // here
}

// case a barrier that some work-items skip
// finds divergent barrier
TEST {
    tile[L] = I;
    if (fixed[I] != 20 * FAULT - 1)
        barrier(CLK_LOCAL_MEM_FENCE); // here
    a[I] = tile[0];
}

// case a return before a barrier
// finds waits at a barrier that others of its work-group do not reach
TEST {
    if (I >= 48 + FAULT + zero) return;
    tile[L] = I;
    barrier(CLK_LOCAL_MEM_FENCE); // here
    a[I] = tile[0];
}

// case a loop with a barrier, and trip counts that differ
// finds divergent barrier
TEST {
    for (int k = L; k < 32 + FAULT; k += 16) {
        tile[L] = k;
        barrier(CLK_LOCAL_MEM_FENCE); // here
    }
}

// case a collective that half a group reaches
// finds divergent barrier
TEST {
    if (L < 16 - 8 * FAULT + zero) a[I] = work_group_reduce_add(I); // here
}

// case a division by zero
// finds division by zero
// finds work-item (0, 0, 0) divides an integer by zero
TEST {
    a[I] = 100 / (fixed[I] + 1 - FAULT); // here
}

// case a remainder with one zero lane
// finds work-item (3, 0, 0) divides
TEST {
    a[I] = ((uint2)(9, 9) % (uint2)(1, fixed[I] - 3 * FAULT + 1 - FAULT)).x; // here
}
