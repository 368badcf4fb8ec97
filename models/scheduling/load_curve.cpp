#include "models/scheduling/load_curve.hpp"

#include <algorithm>
#include <utility>

namespace rehearse {

void LoadCurve::extend(Seconds until, double queued_jobs, int booked_gpus, int fragmented_gpus) {
  constexpr double kMostBins = 512;
  for (; until / width_ >= kMostBins; width_ *= 2) {
    bins_.resize(bins_.size() + bins_.size() % 2);
    for (std::size_t bin = 0; 2 * bin < bins_.size(); ++bin) {
      for (const auto part : {&Bin::queued, &Bin::booked, &Bin::fragmented})
        bins_[bin].*part = bins_[2 * bin].*part + bins_[2 * bin + 1].*part;
    }
    bins_.resize(bins_.size() / 2);
  }
  for (auto bin = static_cast<std::size_t>(end_ / width_); end_ < until; ++bin) {
    const Seconds next = std::min(until, width_ * static_cast<double>(bin + 1));
    const Seconds time = next - std::exchange(end_, next);
    bins_.resize(bin + 1);
    bins_[bin] = {bins_[bin].queued + time * queued_jobs, bins_[bin].booked + time * booked_gpus,
                  bins_[bin].fragmented + time * fragmented_gpus};
  }
}

Seconds LoadCurve::total(Seconds Bin::*part) const {
  Seconds sum;
  for (const Bin& bin : bins_) sum += bin.*part;
  return sum;
}

}  // namespace rehearse
