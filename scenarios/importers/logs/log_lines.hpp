#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "sim/units.hpp"

namespace rehearse {

struct LogLine {
  std::string_view text;
  int number = 0;
  bool is_cut_off = false;  ///< The file ends within it.

  [[nodiscard]] bool has(std::string_view part) const { return text.find(part) != std::string_view::npos; }

  /// The amount after a label, past any blanks, quotes, `:`, `=` and wrappers such as `np.float64(`. Commas
  /// may group its thousands.
  [[nodiscard]] std::optional<double> after(std::string_view label) const;
  [[nodiscard]] std::optional<Seconds> seconds_after(std::string_view label) const;

  /// Raises `peak` to the amount after a label, in so large units.
  void raise(std::optional<Bytes>& peak, std::string_view label, Bytes unit) const;
};

void for_each_log_line(std::string_view text, const std::function<void(const LogLine&)>& visit);

}  // namespace rehearse
