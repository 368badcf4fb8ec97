#include "scenarios/assumptions.hpp"

#include "scenarios/files/yaml.hpp"
#include "sim/values/quantity_text.hpp"

namespace rehearse {

std::optional<std::string> value_at(const Node& document, const std::string& key) {
  const Node* value = find_path(document, key);
  if (value == nullptr) return std::nullopt;
  return value->is_scalar() ? value->text : to_yaml_line(*value);
}

std::vector<Assumption> standing(std::vector<Assumption> assumptions, const Node& document) {
  std::erase_if(assumptions, [&](const Assumption& guess) {
    if (!guess.key) return false;
    const std::optional<std::string> now = value_at(document, *guess.key);
    const std::optional<double> number = parse_number(now.value_or(""));
    return number ? number != parse_number(guess.value.value_or("")) : now != guess.value;
  });
  return assumptions;
}

}  // namespace rehearse
