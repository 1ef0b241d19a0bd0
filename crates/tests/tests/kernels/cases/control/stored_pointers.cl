// A pointer that comes from memory may lead into an argument's buffer, even one that the kernel does
// not write by its own name.
//! options -cl-std=CL3.0
//! buffer int cells[64]
//! buffer ulong links[64]
//! buffer int seen[64]
//! run link(cells, links) global 64
//! run as_pointer(cells, links, seen) global 64
//! expect seen = 2
//! run as_integer(cells, links, seen) global 64
//! expect seen = 25
kernel void link(global int *cells, global ulong *links) {
    links[get_global_id(0)] = (ulong)(cells + get_global_id(0));
}

kernel void as_pointer(global int *cells, global int *global *links, global int *seen) {
    size_t i = get_global_id(0);
    cells[i] = 1;
    *links[i] = 2;
    seen[i] = cells[i];
}

kernel void as_integer(global const int *cells, global const ulong *links, global int *seen) {
    size_t i = get_global_id(0);
    int before = cells[i];
    *(global int *)links[i] = 5;
    seen[i] = 10 * before + cells[i];
}
