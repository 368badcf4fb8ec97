#pragma once

#include <functional>
#include <string>

namespace rehearse {

/// The nearest values below and above `value`, up to `most`, that pass `works`: "4 or 8". Empty if none does.
std::string nearest_that_work(int value, int most, const std::function<bool(int)>& works);

/// Refuses the training key unless its `value` divides `total`, which `what` describes.
void require_divisor(const std::string& key, int value, int total, const std::string& what);

}  // namespace rehearse
