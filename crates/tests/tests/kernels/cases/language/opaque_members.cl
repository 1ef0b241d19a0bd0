// A struct with a member of an opaque type keeps the values that its other members start with.
//! needs __opencl_c_device_enqueue __opencl_c_pipes
//! options -cl-std=CL2.0
//! buffer int out[4]
//! run test(out) global 4 local 4
//! expect out = 111 222 333 444
typedef struct { int counts[4]; clk_event_t done; } Stage;
typedef struct { queue_t queue; int counts[4]; } Target;
typedef struct { char counts[4]; reserve_id_t room; } Booking;

kernel void test(global int *out) {
    Stage stage = {{100, 200, 300, 400}};
    Target target = {.counts = {10, 20, 30, 40}};
    Booking booking = {{1, 2, 3, 4}};
    size_t i = get_global_id(0);
    out[i] = stage.counts[i] + target.counts[i] + booking.counts[i];
}
