#pragma once

// Every kind of policy that a program which uses the library can give to `register_policy`.

#include "models/inference/dispatch/dispatch.hpp"
#include "models/rl/allocation/allocation.hpp"
#include "models/rl/budget/policy.hpp"
#include "models/scheduling/backfill/backfill.hpp"
#include "models/scheduling/orders.hpp"
#include "models/scheduling/placement.hpp"
#include "models/serving/admission.hpp"
#include "models/serving/scaling/scaling.hpp"
#include "models/training/allocation/allocation.hpp"
