// A variable may start with its own address, or with that of one that holds it.
//! options -cl-std=CL3.0
//! needs __opencl_c_program_scope_global_variables
//! buffer int out[4]
//! run test(out) global 4
//! expect out = 111 121 131 111
typedef struct Node { global struct Node *next; int value; } Node;

global Node alone = {&alone, 1};
extern global Node ring[2];
global Node head = {ring, 10};
global Node ring[2] = {{ring + 1, 20}, {&head, 30}};
constant struct Fixed { constant struct Fixed *next; int value; } fixed = {&fixed, 100};

kernel void test(global int *out) {
    global Node *small = &alone, *large = &head;
    constant struct Fixed *last = &fixed;
    for (int i = 0; i < get_global_id(0); i++) small = small->next, large = large->next, last = last->next;
    out[get_global_id(0)] = small->value + large->value + last->value;
}
