#pragma once

#include <type_traits>

#include "sim/process/isolation.hpp"
#include "sim/process/packing.hpp"

namespace rehearse {

/// Runs `work` in a process of its own, as `run_isolated` does, and brings its value back.
template <class Work>
auto isolated(const Work& work) {
  return unpack<std::invoke_result_t<Work>>(run_isolated([&] { return pack(work()); }));
}

}  // namespace rehearse
