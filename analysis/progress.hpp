#pragma once

#include <cstddef>
#include <functional>

namespace rehearse {

/// How far a batch of simulations has come.
struct Progress {
  std::size_t reused = 0;
  std::size_t done = 0;  ///< With the reused.
  std::size_t all = 0;
};

/// It is called first and after each simulation, from one thread at a time.
using ProgressReport = std::function<void(const Progress&)>;

}  // namespace rehearse
