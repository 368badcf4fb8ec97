#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "models/scheduling/backfill/queue_view.hpp"
#include "sim/policy.hpp"

namespace rehearse {

/// Decides which of the waiting jobs start now.
class JobScheduler {
 public:
  virtual ~JobScheduler() = default;

  /// Returns when it wants to be asked again even if nothing happens; `kNever` if it does not.
  virtual Seconds schedule(const QueueView& view, const StartJob& start) = 0;

  /// After a job takes its GPUs, and with a `sign` of -1 before it gives them back.
  virtual void booked(const QueueView& /*view*/, int /*job*/, int /*sign*/) {}
};

struct BackfillTraits {};

using BackfillPolicy = Policy<std::unique_ptr<JobScheduler>(const QueueView&), BackfillTraits>;

std::vector<BackfillPolicy> built_in_policies(std::type_identity<BackfillPolicy> kind);

/// Starts jobs in order. Returns the place of the first that waits for GPUs, or the end of the queue.
std::size_t start_in_order(const QueueView& view, const StartJob& start);

/// The end of the part of the queue that backfilling looks at, from `first` on.
std::size_t end_of_depth(const QueueView& view, std::size_t first);

std::unique_ptr<JobScheduler> make_easy(const QueueView& view);
std::unique_ptr<JobScheduler> make_conservative(const QueueView& view);

inline constexpr int kConservativeDepth = 500;

}  // namespace rehearse
