// Device-side enqueue. A call checks its command and appends it to the mailbox, and the runtime
// launches it once the calling kernel has ended. `crates/protocol/src/enqueue.rs` has the layouts.
//
// The runtime reads the mailbox only between launches, so relaxed atomics order enough.
#include "opaque.h"

typedef OPAQUE(queue) Queue;
typedef OPAQUE(clkevent) DeviceEvent;
// What the compiler puts in the place of a block's kernel: the bytes of its literal in the high half,
// and its number in the low one.
typedef ulong Block;

enum { EVENTS = 1 << 16, NOTES = 3 * EVENTS, MARKER = -1 };
// `abi::ALIGNMENT`.
enum { LOCAL_ALIGNMENT = 128 };
// The bits of CLK_NULL_EVENT.
#define NO_EVENT ((DeviceEvent)ULONG_MAX)

enum : uint { REFERENCES = (1 << 29) - 1, IS_USER = 1 << 29, IS_SET = 1 << 30, IS_CAPTURED = 1u << 31 };
typedef struct {
    uint state, is_complete;
    ulong times[2];
} Slot;

enum { NOTE_SET, NOTE_CAPTURE, NOTE_RELEASE };
typedef struct {
    uint kind, event;
    ulong value;
} Note;

typedef struct {
    uint max_group_size, preferred_group_multiple, sub_group_size, local_bytes;
    uint uniform_groups, is_counted;
} Limits;

typedef struct {
    Slot slots[EVENTS + 2];
    uint free_list[EVENTS];
    Note notes[NOTES];
    uint log_bytes, note_count, events_taken, refusals, first_refusal;
    uint recycled, fresh, has_default_queue, queues, explains;
    uint max_local_size[3], local_memory_bytes, blocks, log;
    // One for each queue. The blocks' limits follow.
    int rooms[1];
} Mailbox;

// The sizes of the local arguments, the wait list and the literal follow, each padded to 8 bytes.
typedef struct {
    uint bytes, queue, block, parent, event, waits, locals, work_dim;
    ulong offset[3], size[3], local_size[3];
} Record;

typedef enum {
    BAD_QUEUE, BAD_RANGE, BAD_LOCAL_SIZE, RAGGED, BAD_WAIT_LIST, EMPTY_LOCAL, MUCH_LOCAL, FULL,
    OUT_OF_EVENTS, ACCEPTED
} Refusal;

// The kernel's hidden argument, which the compiler hands down to here.
PURE_PRIMITIVE ulong2 hidden_argument(void) __asm__("sorrel.enqueue.argument");

#define BOX ((__global Mailbox *)hidden_argument().x)
#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)
#define ADD(place, value) __atomic_fetch_add(&(place), value, __ATOMIC_RELAXED)
#define EACH_AXIS(axis) _Pragma("unroll") for (uint axis = 0; axis < 3; axis++)
#define LOOP _Pragma("nounroll") for

HELPER int refuse(Refusal why) {
    if (ADD(BOX->refusals, 1) == 0) BOX->first_refusal = why;
    if (!BOX->explains) return CLK_ENQUEUE_FAILURE;
    return why == BAD_QUEUE       ? CLK_INVALID_QUEUE
           : why <= RAGGED        ? CLK_INVALID_NDRANGE
           : why == BAD_WAIT_LIST ? CLK_INVALID_EVENT_WAIT_LIST
           : why == EMPTY_LOCAL   ? CLK_INVALID_ARG_SIZE
           : why == MUCH_LOCAL    ? CLK_OUT_OF_RESOURCES
           : why == FULL          ? CLK_DEVICE_QUEUE_FULL
                                  : CLK_EVENT_ALLOCATION_FAILURE;
}

// Queues and events.

// These two differ from Clang's declarations in their results alone, so they get their names by hand.
Queue default_queue(void) __asm__("_Z17get_default_queuev");
DeviceEvent user_event(void) __asm__("_Z17create_user_eventv");

Queue default_queue(void) { return BOX->has_default_queue; }

// Clang cannot make these constants or compare these types, so the front end calls functions.
Queue __null_queue(void) { return 0; }
DeviceEvent __null_event(void) { return NO_EVENT; }
ulong __queue_bits(Queue queue) { return queue; }
ulong __event_bits(DeviceEvent event) { return event; }

// 0 if the event is not valid.
HELPER uint state_of(DeviceEvent event) {
    uint state = event - 1 < EVENTS ? LOAD(BOX->slots[event].state) : 0;
    return state & REFERENCES ? state : 0;
}

// An event with one reference, or 0 if all are in use.
HELPER uint take_event(uint flags) {
    uint recycled = BOX->recycled, supply = recycled + EVENTS + 1 - BOX->fresh;
    // The first test keeps the counter from wrapping.
    uint turn = LOAD(BOX->events_taken) < supply ? ADD(BOX->events_taken, 1) : supply;
    if (turn >= supply) return 0;
    uint event = turn < recycled ? BOX->free_list[recycled - 1 - turn] : BOX->fresh + turn - recycled;
    STORE(BOX->slots[event].is_complete, 0);
    STORE(BOX->slots[event].state, flags | 1);
    return event;
}

HELPER void note(uint kind, DeviceEvent event, ulong value) {
    uint index = ADD(BOX->note_count, 1);
    if (index >= NOTES) return;
    __global Note *entry = BOX->notes + index;
    entry->kind = kind, entry->event = event, entry->value = value;
}

HELPER bool is_first(uint flag, DeviceEvent event) {
    return !(__atomic_fetch_or(&BOX->slots[event].state, flag, __ATOMIC_RELAXED) & flag);
}

OVERLOAD bool is_valid_event(DeviceEvent event) { return state_of(event) != 0; }

DeviceEvent user_event(void) {
    uint event = take_event(IS_USER);
    if (event == 0) refuse(OUT_OF_EVENTS);
    return event ? event : NO_EVENT;
}

OVERLOAD void retain_event(DeviceEvent event) {
    if (state_of(event)) ADD(BOX->slots[event].state, 1);
}

OVERLOAD void release_event(DeviceEvent event) {
    if (state_of(event) && (ADD(BOX->slots[event].state, -1) & REFERENCES) == 1)
        note(NOTE_RELEASE, event, 0);
}

OVERLOAD void set_user_event_status(DeviceEvent event, int status) {
    if (status <= 0 && state_of(event) & IS_USER && is_first(IS_SET, event))
        note(NOTE_SET, event, status);
}

OVERLOAD void capture_event_profiling_info(DeviceEvent event, clk_profiling_info name,
                                           __global void *value) {
    if (name != CLK_PROFILING_COMMAND_EXEC_TIME || !value || !state_of(event)) return;
    if (LOAD(BOX->slots[event].is_complete)) {
        ((__global ulong *)value)[0] = BOX->slots[event].times[0];
        ((__global ulong *)value)[1] = BOX->slots[event].times[1];
    } else if (is_first(IS_CAPTURED, event)) {
        note(NOTE_CAPTURE, event, (ulong)value);
    }
}

// Ranges. A local size of zeros is left to the device.

#define RANGE(dimensions, offset, size, local_size)                                        \
    {                                                                                      \
        ndrange_t range = {dimensions, {0, 0, 0}, {0, 0, 0}, {0, 0, 0}};                   \
        _Pragma("unroll") for (uint axis = 0; axis < dimensions; axis++) {                 \
            range.globalWorkOffset[axis] = offset, range.globalWorkSize[axis] = size;      \
            range.localWorkSize[axis] = local_size;                                        \
        }                                                                                  \
        return range;                                                                      \
    }
#define RANGES(N, Sizes, AT)                                                               \
    OVERLOAD ndrange_t ndrange_##N##D(Sizes size) RANGE(N, 0, size AT, 0)                  \
    OVERLOAD ndrange_t ndrange_##N##D(Sizes size, Sizes group) RANGE(N, 0, size AT, group AT) \
    OVERLOAD ndrange_t ndrange_##N##D(Sizes offset, Sizes size, Sizes group)               \
        RANGE(N, offset AT, size AT, group AT)
RANGES(1, size_t, )
RANGES(2, const __private size_t *, [axis])
RANGES(3, const __private size_t *, [axis])

typedef const __private ndrange_t *Range;

// The test keeps a number that a faulty kernel made up inside the mailbox.
HELPER const __global Limits *limits_of(Block block) {
    const __global Limits *all = (const __global Limits *)(&BOX->rooms[0] + BOX->queues);
    return all + ((uint)block < BOX->blocks ? (uint)block : 0);
}

// The widest row that a block takes, up to a size that suits every device.
HELPER ulong chosen_width(Block block, ulong size) {
    uint width = min(min(limits_of(block)->max_group_size, BOX->max_local_size[0]), 256u);
    width = clamp(size, 1ul, (ulong)width);
    if (limits_of(block)->uniform_groups) LOOP (; size % width != 0; width--) {}
    return width;
}

// Fills in a record's range, with 1 for the sizes of the dimensions that it lacks.
HELPER void take_range(__private Record *record, Range range, Block block) {
    uint dimensions = record->work_dim = range->workDimension;
    ulong given = 0;
    EACH_AXIS(axis) given |= axis < dimensions ? range->localWorkSize[axis] : 0;
    EACH_AXIS(axis) {
        record->offset[axis] = axis < dimensions ? range->globalWorkOffset[axis] : 0;
        record->size[axis] = axis < dimensions ? range->globalWorkSize[axis] : 1;
        record->local_size[axis] = axis < dimensions ? range->localWorkSize[axis] : given != 0;
    }
    if (!given && limits_of(block)->is_counted) {
        record->local_size[0] = chosen_width(block, record->size[0]);
        record->local_size[1] = record->local_size[2] = 1;
    }
}

HELPER Refusal check_range(const __private Record *record, Block block) {
    bool is_sound = record->work_dim - 1 < 3, fits = true;
    ulong items = 1, group = 1, given = 0;
    EACH_AXIS(axis) {
        ulong size = record->size[axis], side = record->local_size[axis];
        is_sound &= size <= ~record->offset[axis] && mul_hi(items, size) == 0;
        fits &= side - 1 < BOX->max_local_size[axis];
        items *= size, group *= side, given |= side;
    }
    if (!is_sound) return BAD_RANGE;
    if (!given) return ACCEPTED;
    if (!fits || group > limits_of(block)->max_group_size) return BAD_LOCAL_SIZE;
    if (limits_of(block)->uniform_groups)
        EACH_AXIS(axis) if (record->size[axis] % record->local_size[axis]) return RAGGED;
    return ACCEPTED;
}

// Queries about a block, under the names that Clang calls. The last two are SPIR-V's alone.

uint __get_kernel_work_group_size_impl(Block block, __generic void *literal) {
    return limits_of(block)->max_group_size;
}

uint __get_kernel_preferred_work_group_size_multiple_impl(Block block, __generic void *literal) {
    return limits_of(block)->preferred_group_multiple;
}

uint __get_kernel_max_sub_group_size_for_ndrange_impl(Range range, Block block,
                                                      __generic void *literal) {
    return limits_of(block)->sub_group_size;
}

HELPER uint sub_groups_for(uint items, Block block) {
    return (items + limits_of(block)->sub_group_size - 1) / limits_of(block)->sub_group_size;
}

uint __get_kernel_sub_group_count_for_ndrange_impl(Range range, Block block,
                                                   __generic void *literal) {
    Record record;
    take_range(&record, range, block);
    return sub_groups_for(record.local_size[0] * record.local_size[1] * record.local_size[2], block);
}

uint __get_kernel_max_num_sub_groups_impl(Block block, __generic void *literal) {
    return sub_groups_for(limits_of(block)->max_group_size, block);
}

uint __get_kernel_local_size_for_sub_group_count_impl(uint count, Block block,
                                                      __generic void *literal) {
    ulong items = (ulong)count * limits_of(block)->sub_group_size;
    return items <= min(limits_of(block)->max_group_size, BOX->max_local_size[0]) ? items : 0;
}

// Commands.

typedef const __generic DeviceEvent *WaitList;
typedef const __private ulong *LocalSizes;

HELPER Refusal check_wait_list(uint count, WaitList events) {
    if ((count == 0) != (events == NULL)) return BAD_WAIT_LIST;
    // A loop that left early on an atomic value would count as one that waits, and not be vectorised.
    bool is_sound = true;
    LOOP (uint i = 0; i < count; i++) is_sound &= state_of(events[i]) != 0;
    return is_sound ? ACCEPTED : BAD_WAIT_LIST;
}

HELPER Refusal check_locals(Block block, uint count, LocalSizes sizes) {
    ulong used = limits_of(block)->local_bytes, limit = BOX->local_memory_bytes;
    for (uint i = 0; i < count; i++) {
        if (sizes[i] == 0) return EMPTY_LOCAL;
        used = ((used + LOCAL_ALIGNMENT - 1) & -LOCAL_ALIGNMENT) + min(sizes[i], limit + 1);
    }
    return used > limit ? MUCH_LOCAL : ACCEPTED;
}

HELPER bool take_room(__global int *room, ulong bytes) {
    // The first test keeps the room from wrapping.
    if (LOAD(*room) < (long)bytes) return false;
    if (ADD(*room, -(int)bytes) >= (int)bytes) return true;
    ADD(*room, (int)bytes);
    return false;
}

// `own` has its block and its range. A command that is refused leaves the mailbox as it was.
HELPER int append(const __private Record *own, Queue queue, uint waits, WaitList wait_list,
                  __generic DeviceEvent *result, uint locals, LocalSizes sizes,
                  const __generic void *literal, uint literal_bytes) {
    Refusal why = check_wait_list(waits, wait_list);
    if (why != ACCEPTED) return refuse(why);
    ulong wait_words = (waits + 1ul) / 2;
    ulong bytes = sizeof(Record) + 8 * (locals + wait_words + (literal_bytes + 7ul) / 8);
    __global int *room = &BOX->rooms[0] + (queue - 1);
    if (!take_room(room, bytes)) return refuse(FULL);
    uint event = result ? take_event(0) : 0;
    if (result && event == 0) {
        ADD(*room, (int)bytes);
        return refuse(OUT_OF_EVENTS);
    }

    // The log is as long as all queues together.
    __global Record *record =
        (__global Record *)((__global char *)BOX + BOX->log + ADD(BOX->log_bytes, bytes));
    record->bytes = bytes, record->queue = queue, record->block = own->block;
    record->parent = hidden_argument().y, record->event = event;
    record->waits = waits, record->locals = locals, record->work_dim = own->work_dim;
    EACH_AXIS(axis) {
        record->offset[axis] = own->offset[axis], record->size[axis] = own->size[axis];
        record->local_size[axis] = own->local_size[axis];
    }
    __global ulong *rest = (__global ulong *)(record + 1);
    for (uint i = 0; i < locals; i++) rest[i] = sizes[i];
    LOOP (uint i = 0; i < waits; i++) ((__global uint *)(rest + locals))[i] = wait_list[i];
    __builtin_memcpy(rest + locals + wait_words, literal, literal_bytes);
    // The result may be one of the wait list.
    if (result) *result = event;
    return CLK_SUCCESS;
}

HELPER bool is_queue(Queue queue) { return queue - 1 < BOX->queues; }

OVERLOAD int enqueue_marker(Queue queue, uint waits, WaitList wait_list,
                            __generic DeviceEvent *result) {
    if (!is_queue(queue)) return refuse(BAD_QUEUE);
    if (waits == 0) return refuse(BAD_WAIT_LIST);
    Record record;
    record.block = MARKER, record.work_dim = 1;
    EACH_AXIS(axis) record.offset[axis] = record.size[axis] = record.local_size[axis] = 0;
    return append(&record, queue, waits, wait_list, result, 0, NULL, &record, 0);
}

// The child starts after its parent has ended, which is all that any of the flags asks.
HELPER int enqueue(Queue queue, Range range, uint waits, WaitList wait_list,
                   __generic DeviceEvent *result, Block block, __generic void *literal, uint locals,
                   LocalSizes sizes) {
    Record record;
    record.block = block;
    take_range(&record, range, block);
    Refusal why = is_queue(queue) ? check_range(&record, block) : BAD_QUEUE;
    if (why == ACCEPTED) why = check_locals(block, locals, sizes);
    if (why != ACCEPTED) return refuse(why);
    return append(&record, queue, waits, wait_list, result, locals, sizes, literal, block >> 32);
}

// The forms of `enqueue_kernel`, under the names that Clang calls.
#define FIRST Queue queue, uint flags, Range range
#define EVENTS_OF uint waits, WaitList wait_list, __generic DeviceEvent *result
#define BLOCK_OF Block block, __generic void *literal

int __enqueue_kernel_basic(FIRST, BLOCK_OF) {
    return enqueue(queue, range, 0, NULL, NULL, block, literal, 0, NULL);
}

int __enqueue_kernel_basic_events(FIRST, EVENTS_OF, BLOCK_OF) {
    return enqueue(queue, range, waits, wait_list, result, block, literal, 0, NULL);
}

int __enqueue_kernel_varargs(FIRST, BLOCK_OF, uint locals, LocalSizes sizes) {
    return enqueue(queue, range, 0, NULL, NULL, block, literal, locals, sizes);
}

int __enqueue_kernel_events_varargs(FIRST, EVENTS_OF, BLOCK_OF, uint locals, LocalSizes sizes) {
    return enqueue(queue, range, waits, wait_list, result, block, literal, locals, sizes);
}
