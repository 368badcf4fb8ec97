#pragma once

#include "analysis/search/freedom.hpp"
#include "analysis/search/replica_layouts.hpp"

namespace rehearse {

/// A way to serve on the GPUs of one pool: replicas that do all, or prefill and decode replicas.
struct Deployment {
  struct Side {
    ServingRole role = ServingRole::both;
    ReplicaLayout layout;
    int replicas = 1;
    std::map<std::string, std::string> limits;  ///< Further keys.
  };

  int pool = 0;
  std::vector<Side> sides;  ///< The wider replicas first, so that none straddles two nodes.

  [[nodiscard]] int gpus() const;

  /// An estimate, of all its replicas.
  [[nodiscard]] SteadyLoad load() const;

  /// With about the same ratio on about so many GPUs, if it has more.
  [[nodiscard]] Deployment scaled_to(int most_gpus) const;

  [[nodiscard]] std::string name() const;
};

/// What a search may make of a scenario's replicas.
class Deployments {
 public:
  /// The references must outlive this. Refuses keys that cannot be searched.
  Deployments(const SearchRequest& request, const ServingJob& job);

  /// Whether the replicas are one kind, or one pair of prefill and decode.
  [[nodiscard]] bool searchable() const { return !blocks_.empty(); }

  /// The most promising. It counts all that it considered.
  [[nodiscard]] std::vector<Deployment> candidates(std::size_t count, std::int64_t& considered) const;

  /// With other limits on one side.
  [[nodiscard]] std::vector<Deployment> with_other_limits(const Deployment& deployment) const;

  /// With a replica moved from one role to the other.
  [[nodiscard]] std::vector<Deployment> with_other_splits(const Deployment& deployment) const;

  [[nodiscard]] std::vector<std::string> settings_of(const Deployment& deployment) const;

  /// What a request a second costs there, in the objective's terms.
  [[nodiscard]] double price_of_gpu(const Deployment& deployment) const;

 private:
  [[nodiscard]] std::size_t block_for(ServingRole role) const;
  [[nodiscard]] bool is_free(ServingRole role, const std::string& key) const;
  [[nodiscard]] int gpus_in(int pool) const;
  void add_pairs(int pool, const std::vector<ReplicaLayout>& prefill,
                 const std::vector<ReplicaLayout>& decode, std::vector<Deployment>& all) const;

  const SearchRequest& request_;
  const ServingJob& job_;
  Freedom freedom_;
  std::vector<Node> blocks_;  // As they were written.
};

/// For the least energy within the targets, at the scenario's own load.
SearchOutcome search_clocks(const SearchRequest& request, const ServingJob& job,
                            const Deployments& deployments, Simulator& simulator);

}  // namespace rehearse
