#include "models/rl/migration/policy.hpp"

#include <algorithm>

namespace rehearse {
namespace {

Migration consolidate(const MigrationView& view) {
  if (view.backlog > 0 || view.load == 0) return {};
  const long needed = (view.load + *view.migrate_below - 1) / *view.migrate_below;
  if (needed >= view.open) return {};
  std::vector<int> open;
  for (int replica = 0; replica < std::ssize(view.replicas); ++replica) {
    if (view.replicas[replica].open) open.push_back(replica);
  }
  std::ranges::stable_sort(open, {}, [&view](int replica) { return view.replicas[replica].load; });
  open.resize(view.open - needed);
  return {.free = std::move(open)};
}

}  // namespace

std::vector<MigrationPolicy> built_in_policies(std::type_identity<MigrationPolicy> /*kind*/) {
  return {
      {"none", "A rollout stays on its replica until it ends.",
       [](const MigrationView&) { return Migration(); }},
      {"consolidate",
       "Frees the emptiest replicas while the others would average no more than migrate_below.", consolidate},
  };
}

}  // namespace rehearse
