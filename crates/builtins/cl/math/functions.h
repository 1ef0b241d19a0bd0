// All that is written on `real`.
#pragma once
#include "exponential.h"
#include "geometric.h"
#include "inverse_trigonometric.h"
#include "logarithm.h"
#include "power.h"
#include "remainder.h"
#include "representation.h"
#include "special.h"
#include "trigonometric.h"
