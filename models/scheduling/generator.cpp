#include "models/scheduling/generator.hpp"

#include <boost/random/discrete_distribution.hpp>
#include <boost/random/gamma_distribution.hpp>
#include <boost/random/uniform_real_distribution.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "sim/distributions.hpp"

namespace rehearse {
namespace {

/// Most jobs are small, and most GPU time goes to large ones, as in published traces.
std::vector<SizeShare> usual_sizes(int pool_gpus) {
  std::vector<SizeShare> sizes{{1, 0.55},  {2, 0.08},  {4, 0.08},   {8, 0.17},    {16, 0.05},
                               {32, 0.03}, {64, 0.02}, {128, 0.01}, {256, 0.006}, {512, 0.004}};
  const int most = std::max(1, pool_gpus / 4);
  std::erase_if(sizes, [most](const SizeShare& size) { return size.gpus > most; });
  return sizes;
}

}  // namespace

void generate_jobs(const Arrivals& arrivals, const Cluster& cluster, JobTrace& trace) {
  const std::vector<SizeShare> sizes =
      arrivals.sizes.empty()
          ? usual_sizes(arrivals.of_gpus.value_or(std::ranges::max(cluster.pools, {}, &Pool::gpus).gpus()))
          : arrivals.sizes;
  std::vector<double> weights(sizes.size());
  std::ranges::transform(sizes, weights.begin(), &SizeShare::share);
  const boost::random::discrete_distribution<> size(weights);
  weights.resize(arrivals.users);
  std::vector<int> users(arrivals.users);
  for (int user = 0; user < arrivals.users; ++user) {
    weights[user] = 1.0 / (user + 1);  // Zipf's law.
    users[user] = trace.names.number_of(fmt::format("user{}", user + 1));
  }
  const boost::random::discrete_distribution<> user(weights);
  boost::random::gamma_distribution<> gap(1 / (arrivals.burstiness * arrivals.burstiness));
  const CappedLogNormal duration(arrivals.duration.mean.value(), arrivals.duration.sigma);

  const std::size_t first = trace.jobs.size();
  trace.jobs.reserve(first + arrivals.count);
  Seconds clock;
  Seconds gpu_time;
  const RandomStream all(cluster.seed, "jobs");
  for (int index = 0; index < arrivals.count; ++index) {
    RandomStream random = all.of(index);
    Job& job = trace.jobs.emplace_back(
        Job{.submit = clock, .duration = Seconds(duration.draw(random)), .gpus = sizes[size(random)].gpus});
    job.user = job.group = users[user(random)];
    clock += Seconds(gap(random) + 1e-12);
    const double excess =
        boost::random::uniform_real_distribution<>(0, 2)(random) * (arrivals.overestimate - 1);
    job.requested = job.duration * (1 + excess);
    gpu_time += job.gpus * job.duration;
  }
  const double scale = gpu_time / (clock * arrivals.of_gpus.value_or(cluster.gpus()) * arrivals.load);
  for (Job& job : std::span(trace.jobs).subspan(first)) job.submit *= scale;
}

}  // namespace rehearse
