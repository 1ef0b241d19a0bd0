// Commands wait for user events, markers, other queues' commands, and those commands' children. Each
// work-item enqueues them against the order in which they must run.
//! options -cl-std=CL3.0
//! needs __opencl_c_device_enqueue
//! queue default 65536
//! queue other 65536
//! buffer int digits[24]
//! buffer int wrong[24]
//! buffer ulong times[96]
//! run test(other, digits, wrong, times) global 24 local 12
//! expect digits = 12345
//! expect wrong = 0
#define RUN(queue, ...) \
    atomic_add(wrong, enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(1), __VA_ARGS__))

void append(global int *digits, int digit) { *digits = 10 * *digits + digit; }

kernel void test(queue_t other, global int *all_digits, global int *all_wrong, global ulong *all_times) {
    global int *digits = all_digits + get_global_id(0), *wrong = all_wrong + get_global_id(0);
    global ulong *times = all_times + 4 * get_global_id(0);
    queue_t own = get_default_queue();
    clk_event_t gate = create_user_event(), second = CLK_NULL_EVENT, both[2], joined;
    *wrong = own == CLK_NULL_QUEUE || own == other || is_valid_event(second) || gate == second;
    queue_t none = 0;
    int (^is_none)(void) = (^{ return 0 == none; });
    *wrong += own == 0 || NULL == other || none != 0 || !(is_none)() || (^{ return none != 0; })();

    RUN(other, 1, &gate, &second, ^{
        append(digits, 2);
        RUN(other, ^{ RUN(get_default_queue(), ^{ append(digits, 3); }); });
    });
    capture_event_profiling_info(second, CLK_PROFILING_COMMAND_EXEC_TIME, times);
    RUN(own, 1, &second, &both[0], (^{ append(digits, 4); }));
    retain_event(gate);
    RUN(own, 0, NULL, both + 1, ^{
        append(digits, 1);
        set_user_event_status(gate, CL_COMPLETE);
        release_event(gate);
    });
    atomic_add(wrong, enqueue_marker(other, 2, both, &joined));
    RUN(own, 1, &joined, NULL, ^{
        append(digits, 5);
        // The first was asked for before its command ran, and had children. The second had none.
        capture_event_profiling_info(joined, CLK_PROFILING_COMMAND_EXEC_TIME, times + 2);
        *wrong += times[0] == 0 || times[1] <= times[0] || times[2] != times[3];
        release_event(joined);
    });
    release_event(gate), release_event(second), release_event(both[0]), release_event(both[1]);
}
