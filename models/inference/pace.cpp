#include "models/inference/pace.hpp"

#include <algorithm>
#include <cmath>

namespace rehearse {
namespace {

Seconds arithmetic_sum(Seconds first, Seconds growth, double terms) {
  return terms * (first + growth * (terms - 1) / 2);
}

}  // namespace

Seconds Pace::time_of(int iterations) const {
  const double count = iterations;
  const Seconds first = matrices + traffic + attention;
  double waiting = 0;  // Iterations in which the floor sets the pace.
  if (floor > first)
    waiting = growth > Seconds() ? std::min(count, std::ceil((floor - first) / growth)) : count;
  return waiting * floor + arithmetic_sum(first + waiting * growth, growth, count - waiting) + count * host;
}

EngineTimes Pace::parts_of(int iterations) const {
  EngineTimes parts;
  parts[EngineWork::matrices] = iterations * matrices;
  parts[EngineWork::traffic] = iterations * traffic;
  parts[EngineWork::attention] = arithmetic_sum(attention, growth, iterations);
  parts[EngineWork::host] = iterations * host;
  parts[floor_is] += std::max(Seconds(), time_of(iterations) - parts.total());
  return parts;
}

int Pace::iterations_covering(Seconds time, int most) const {
  // No iteration is shorter than the first.
  most = static_cast<int>(std::clamp<double>(time / time_of(1) + 2, 1, most));
  int least = 1;
  while (least < most) {
    const int middle = least + (most - least) / 2;
    if (time_of(middle) >= time) {
      most = middle;
    } else {
      least = middle + 1;
    }
  }
  return least;
}

}  // namespace rehearse
