#pragma once

#include "models/serving/recipe.hpp"
#include "sim/policy.hpp"

namespace rehearse {

/// What a service's gate knows when a request comes. An agent's later calls do not pass it.
struct AdmissionView {
  const Admission& settings;
  LatencyTargets targets;
  int priority = 0;
  int prompt_tokens = 0;
  int replicas = 1;  ///< That take requests.
  long in_flight = 0;
  long waiting = 0;           ///< Of those, the ones that no batch has taken yet.
  double requests_per_s = 0;  ///< That the replicas are expected to keep up.
  Seconds now;
};

using Admit = bool(const AdmissionView&);

struct AdmissionTraits {
  bool takes_all = false;  ///< It need not be asked.
};

using AdmissionPolicy = Policy<Admit, AdmissionTraits>;

std::vector<AdmissionPolicy> built_in_policies(std::type_identity<AdmissionPolicy> kind);

}  // namespace rehearse
