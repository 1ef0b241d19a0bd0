// See cases.rs for the format.

// case a missing barrier
// finds data race in kernel 'test'
// finds of argument 3 'tile'
// finds there too, with no barrier between
TEST {
    tile[L] = I + 1; // here
    if (!FAULT) barrier(CLK_LOCAL_MEM_FENCE);
    a[I] = tile[15 - L]; // here
}

// case a missing barrier before memory is used again
// finds reads there too
TEST {
    for (int round = 0; round < 2; round++) {
        tile[L] = I + round;
        barrier(CLK_LOCAL_MEM_FENCE);
        a[I] += tile[15 - L];
        if (!FAULT) barrier(CLK_LOCAL_MEM_FENCE);
    }
}

// case two groups write one place
// finds work-item (16, 0, 0) writes 4 bytes at offset 0 of argument 0 'a'
// finds work-item (0, 0, 0) writes there too, in another work-group
TEST {
    a[FAULT ? L : I] = I + 1; // here
}

// case a barrier does not order other groups
// finds in another work-group
TEST {
    a[I] = 1;
    barrier(CLK_GLOBAL_MEM_FENCE);
    tile[L] = a[I ^ (FAULT ? 16 : 1)]; // here
}

// case a barrier orders only the memory that it names
// finds with no barrier between
TEST {
    a[I] = 1;
    barrier(FAULT ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE);
    tile[L] = a[I ^ 1]; // here
}

// case a sub-group barrier orders only its sub-group
// finds data race
__attribute__((intel_reqd_sub_group_size(8))) TEST {
    tile[L] = I + 1;
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    a[I] = tile[L ^ (FAULT ? 8 : 1)]; // here
}

// case a counter without atomics
// finds data race
TEST {
    if (FAULT) a[0]++; // here
    else atomic_inc(a);
}

// case a plain read of an atomic counter
// finds atomically writes 4 bytes at offset 0
TEST {
    atomic_inc(a);
    tile[L] = FAULT ? a[0] : atomic_add(a, 0); // here
}

// case the last group sums up, behind a fence and a counter
// finds in another work-group
TEST {
    if (L != 0) return;
    a[1 + get_group_id(0)] = I + 1;
    atomic_int *done = (global atomic_int *)a;
    memory_order order = FAULT ? memory_order_relaxed : memory_order_acq_rel;
    if (atomic_fetch_add_explicit(done, 1, order) == 3) a[9] = a[1] + a[2] + a[3] + a[4];
}

// case a lock that the work-items of a group wait for
// finds data race
TEST {
    while (!FAULT && atomic_cmpxchg(a, 0, 1) != 0) {}
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    a[1] += 2; // here
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    atomic_xchg(a, 0);
}

// case neighbouring bytes are apart, and equal flags are harmless
// finds writes 1 byte at offset
TEST {
    ((global char *)a)[I >> FAULT] = I + 1; // here
    a[40] = 1;
}

// case a read of local memory that nothing wrote
// finds read of unwritten local memory
// finds reads 4 bytes at offset 60 of local variable 'own', where its work-group has written nothing
TEST {
    local int own[16];
    if (L < 16 - FAULT) own[L] = I;
    barrier(CLK_LOCAL_MEM_FENCE);
    a[I] = own[15 - L]; // here
}

// case what an earlier group wrote does not count
// finds work-item (16, 0, 0) reads
TEST {
    if (I < 16 || !FAULT) tile[L] = I;
    a[I] = tile[L] + zero; // here
}

// case a fence orders two copies
// finds data race
TEST {
    event_t first = async_work_group_copy_2D2D(tile, 0, fixed, 0, 4, 4, 4, 16, 4, 0);
    if (!FAULT) async_work_group_copy_fence(CLK_LOCAL_MEM_FENCE);
    event_t done = async_work_group_copy(a + I - L, tile + 1, 15, first);
    wait_group_events(1, &done);
}

// case collectives, copies and parts of vectors are quiet, and bounds are still checked
// finds access out of bounds
TEST {
    local int2 pairs[16];
    pairs[L].x = I;
    event_t done = async_work_group_copy(tile, fixed, 16, 0);
    wait_group_events(1, &done);
    a[I + FAULT] = work_group_scan_inclusive_add(tile[15 - L]) + pairs[L].x; // here
}
