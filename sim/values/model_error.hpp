#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

// How far off a predicted time may be, in its logarithm. A site differs from the usual one in a few ways,
// which all its runs share. The more alike two runs are, the more they also share of what is left.
namespace rehearse {

/// Standard deviations, on either side, that hold 80% of a normal distribution.
inline constexpr double kRangeDeviations = 1.2816;

/// The parts of a time that a site may have faster or slower. Every time is exposed to `whole`.
enum class ErrorCause : std::uint8_t { whole, kernels, host, scale_up, network, experts, generation, update };

inline constexpr auto kErrorCauseNames = std::to_array<std::string_view>(
    {"whole", "kernels", "host", "scale_up", "network", "experts", "generation", "update"});

using ByErrorCause = std::array<double, kErrorCauseNames.size()>;

/// What the error of one predicted time depends on.
struct RunTraits {
  std::string figure;  ///< `training` and `rl` for a step; `tpot` and `ttft` for serving.
  std::string software;
  std::string hardware;
  ByErrorCause exposures{1};            ///< By how much the time grows with each, as a share.
  std::map<std::string, double> sizes;  ///< Such as the number of GPUs. One that is left out is 1.
  std::set<std::string> features;       ///< Phrases, such as "the GPU 'b200'" or "LoRA".
  std::set<std::string> unmeasured;     ///< Those of the features that no built-in measurement has.

  void expose(ErrorCause cause, double share) { exposures.at(static_cast<std::size_t>(cause)) = share; }

  friend bool operator==(const RunTraits&, const RunTraits&) = default;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(figure, software, hardware, exposures, sizes, features, unmeasured);
  }
};

/// Fitted to the errors at sites that were left out. models/cost/constants.cpp explains each.
struct ErrorScales {
  double whole = 0, kernels = 0, host = 0, scale_up = 0, network = 0, experts = 0, generation = 0, update = 0;
  double unmeasured = 0, site_wide = 0, reach = 1, repeat = 0;

  [[nodiscard]] ByErrorCause by_cause() const {
    return {whole, kernels, host, scale_up, network, experts, generation, update};
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(whole, kernels, host, scale_up, network, experts, generation, update, unmeasured, site_wide,
            reach, repeat);
  }
};

/// What two runs have in common, whatever the scales.
struct Likeness {
  Likeness(const RunTraits& a, const RunTraits& b);

  /// Of their errors at one site, without what differs between repeats of a run.
  [[nodiscard]] double covariance(const ErrorScales& scales) const;

  ByErrorCause exposures{};
  double unmeasured = 0;
  double distance = 0;  ///< In doublings of a size; a feature that only one has counts as one.
  double kinship = 1;   ///< Less than 1 for other software or hardware.
};

/// The error of a prediction: that of its run at a new site, less what calibration has taken out.
struct ModelError {
  /// The share of a calibrated run's error that has been taken out.
  struct Lesson {
    RunTraits run;
    double weight = 0;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(run, weight);
    }
  };

  RunTraits run;
  ErrorScales scales;
  std::vector<Lesson> lessons;
  double factor = 1;  ///< Below 1 at a site whose runs are more regular than usual.

  [[nodiscard]] double deviation() const;

  /// The factor from the prediction to either end of its 80% range.
  [[nodiscard]] double range() const;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(run, scales, lessons, factor);
  }
};

/// Of two predictions for one site.
double covariance_of(const ModelError& a, const ModelError& b);

}  // namespace rehearse
