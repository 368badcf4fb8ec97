#include "scenarios/importers/logs/log_lines.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <string>

namespace rehearse {

std::optional<double> LogLine::after(std::string_view label) const {
  constexpr std::size_t kLongestNumber = 40;
  const std::size_t start = text.find(label);
  if (start == std::string_view::npos) return std::nullopt;
  std::string_view rest = text.substr(start + label.size());
  rest.remove_prefix(std::min(rest.size(), rest.find_first_not_of(" \t:='\"")));
  if (rest.starts_with("np.") || rest.starts_with("tensor(")) rest.remove_prefix(rest.find('(') + 1);
  std::string digits(rest.substr(0, kLongestNumber));
  for (std::size_t comma = digits.find(',');
       comma != std::string::npos && std::isdigit(digits[comma + 1]) != 0; comma = digits.find(','))
    digits.erase(comma, 1);
  double amount = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), amount);
  const bool may_go_on = is_cut_off && end == digits.data() + digits.size();
  return error == std::errc() && std::isfinite(amount) && amount >= 0 && !may_go_on ? std::optional(amount)
                                                                                    : std::nullopt;
}

std::optional<Seconds> LogLine::seconds_after(std::string_view label) const {
  const std::optional<double> amount = after(label);
  return amount ? std::optional(Seconds(*amount)) : std::nullopt;
}

void LogLine::raise(std::optional<Bytes>& peak, std::string_view label, Bytes unit) const {
  if (const std::optional<double> amount = after(label); amount > 0.0)
    peak = std::max(peak.value_or(Bytes()), *amount * unit);
}

void for_each_log_line(std::string_view text, const std::function<void(const LogLine&)>& visit) {
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    visit({line, number, line.size() == text.size()});
    text.remove_prefix(std::min(text.size(), line.size() + 1));
  }
}

}  // namespace rehearse
