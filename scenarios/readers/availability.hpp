#pragma once

#include "models/reliability/settings.hpp"
#include "sim/values/node.hpp"

// Traces of when nodes could be used. Each format is recognised by its content. `path` is the value that
// names it.

namespace rehearse {

/// InfiniteHBD's JSON events, or a table of faults.
RecordedFaults read_fault_trace(const Node& path, const FaultTrace& settings = {});

/// SkyPilot's JSON, Bamboo's CSV, or a table of counts.
RecordedCapacity read_spot_trace(const Node& path, const Spot& settings = {});

}  // namespace rehearse
