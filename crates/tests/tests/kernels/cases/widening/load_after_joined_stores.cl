// Stores that are joined happen late, and loads early. Those of `row[2]` must not swap.
//! buffer uint rows[256] = random 3
//! run test(rows) global 32
//! expect rows = reference
kernel void test(global uint *rows) {
    global uint *row = rows + 8 * get_global_id(0);
    row[2] = 7;
    uint first = row[0];
    row[3] = first;
    vstore2(vload2(0, row + 1), 0, row + 6);
}
