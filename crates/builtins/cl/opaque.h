// The opaque types, as the library sees them: 64-bit integers.
//
// The compiler lowers a program's images, samplers, events, pipes and reserve ids to `i64` before
// it links. An enumeration with Clang's name for such a type mangles as the type itself does.
#pragma once
#include "overloads.h"

#define OPAQUE(name) \
    enum ocl_##name : ulong { NO_##name }

// The bits of a sampler constant.
typedef OPAQUE(sampler) Sampler;
// Carries nothing: waiting for any copy waits for all.
typedef OPAQUE(event) Event;
// The place of a reservation's first packet in its pipe.
typedef OPAQUE(reserveid) Reservation;
