// Clang looks for a built-in only under a name that the file has not declared, so defining
// `sin(half)` would hide `sin(float)`. Its full header declares every overload at the start.
#pragma once
#include <opencl-c.h>

#include "../overloads.h"

// Conditions are joined with `&` and `|` here, since `&&` and `||` may become branches.
#pragma clang diagnostic ignored "-Wbitwise-conditional-parentheses"
#pragma clang diagnostic ignored "-Wbitwise-instead-of-logical"
