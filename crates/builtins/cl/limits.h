// The ranges of the integer types.
#pragma once
#include "overloads.h"

#define IS_SIGNED(T) ((T)-1 < 0)
#define LARGEST(T) ((T)(IS_SIGNED(T) ? ULONG_MAX >> (65 - BITS(T)) : ULONG_MAX))
#define SMALLEST(T) ((T)~LARGEST(T))
