// A constant has one address in all launches, whatever code each of them runs.
//! buffer ulong kept[2]
//! buffer int same[3]
//! run keep(kept, int 1) global 1
//! run compare(kept, same, int 1) global 1
//! expect same = 1 1 6
constant int table[] = {5, 6, 7};
constant char *constant names[] = {"zero", "one"};

kernel void keep(global ulong *kept, int index) {
    kept[0] = (ulong)(table + index);
    kept[1] = (ulong)names[index];
}

kernel void compare(global const ulong *kept, global int *same, int index) {
    same[0] = kept[0] == (ulong)&table[index];
    same[1] = kept[1] == (ulong)names[index];
    same[2] = *(constant int *)kept[0];
}
