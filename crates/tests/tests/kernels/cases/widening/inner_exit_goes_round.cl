// The way out of the inner loop is the outer loop's edge back.
//! buffer uint data[70] = random 1
//! run test(data) global 70
//! expect data = reference
kernel void test(global uint *data) {
    uint x = data[get_global_id(0)], n = 0;
    for (;;) {
        // Too long a test to be copied to the loop's end.
        for (int round = 0; round < 8; round++) x = (x ^ x >> 13) * 2654435761u + n;
        if (x % 4 == 0) break;
        n = 0;
        do {
            x = x * 5 + 1;
            n++;
        } while (x & 0x300);
    }
    data[get_global_id(0)] = x;
}
