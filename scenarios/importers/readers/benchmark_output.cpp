#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <sstream>

#include "scenarios/importers/readers/readers.hpp"
#include "sim/values/codecs.hpp"

namespace rehearse {
namespace {

constexpr std::string_view kBanner = "Serving Benchmark Result";

/// A figure by its name in JSON, with its labels on the console and our result for it.
struct Figure {
  const char* name;
  std::vector<std::string> labels;
  const char* result = nullptr;
  double unit = 1e-3;
};

const std::vector<Figure>& figures() {
  static const std::vector<Figure> all{
      {"model_id", {}},
      {"backend", {"backend"}},
      {"completed", {"successful requests"}},
      {"max_concurrency", {"maximum request concurrency", "max request concurrency"}},
      {"request_rate", {"request rate configured (rps)", "traffic request rate"}},
      {"burstiness", {}},
      {"total_input_tokens", {"total input tokens"}},
      {"total_output_tokens", {"total generated tokens"}},
      {"output_throughput", {"output token throughput (tok/s)"}, "output_tokens_per_s", 1},
      {"mean_ttft_ms", {"mean ttft (ms)"}, "ttft_mean_s"},
      {"median_ttft_ms", {"median ttft (ms)"}, "ttft_p50_s"},
      {"p99_ttft_ms", {"p99 ttft (ms)"}, "ttft_p99_s"},
      {"mean_tpot_ms", {"mean tpot (ms)"}, "tpot_mean_s"},
      {"median_tpot_ms", {"median tpot (ms)"}, "tpot_p50_s"},
      {"p99_tpot_ms", {"p99 tpot (ms)"}, "tpot_p99_s"},
      {"mean_e2el_ms", {"mean e2el (ms)", "mean e2e latency (ms)"}, "e2e_mean_s"}};
  return all;
}

void put_figure(const Figure& figure, const std::string& value, Place place, SourceSettings& source) {
  if (value.empty() || value == "inf" || value == "not set" || value == "None") return;
  place.key = figure.name;
  source.leaves[std::string("result.") + figure.name] = setting_of(value, std::move(place));
}

void read_console(const std::string& text, const std::string& file, SourceSettings& source) {
  std::istringstream lines(text);
  int number = 0;
  int banners = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    if (line.find(kBanner) != std::string::npos && ++banners > 1)
      throw InputError({file, number},
                       "a second benchmark's output begins here; give each a file of its own");
    const std::size_t colon = line.find(':');
    if (colon == std::string::npos) continue;
    const std::string label = boost::to_lower_copy(boost::trim_copy(line.substr(0, colon)));
    for (const Figure& figure : figures()) {
      if (std::ranges::count(figure.labels, label) > 0)
        put_figure(figure, boost::trim_copy(line.substr(colon + 1)), {file, number}, source);
    }
  }
}

// Python writes an unlimited rate as `Infinity`, which is not JSON.
void read_json(const std::string& text, const std::string& file, SourceSettings& source) {
  const auto top_level = [](int depth, nlohmann::json::parse_event_t /*event*/, nlohmann::json& /*value*/) {
    return depth <= 1;
  };
  const auto json =
      nlohmann::json::parse(boost::replace_all_copy(text, ": Infinity", ": null"), top_level, false);
  if (!json.is_object())
    throw InputError({file}, "is not one JSON object; give each benchmark's output a file of its own");
  for (const Figure& figure : figures()) {
    const auto value = json.find(figure.name);
    if (value != json.end() && !value->is_null())
      put_figure(figure, value->is_string() ? value->get<std::string>() : value->dump(), {file, 1}, source);
  }
}

}  // namespace

std::size_t start_of_benchmark_output(const std::string& text) {
  const std::size_t sign = std::min(text.find(kBanner), text.find("\"total_output_tokens\""));
  if (sign == std::string::npos) return sign;
  return text[sign] == '"' ? (text.starts_with('{') ? 0 : text.rfind("\n{", sign) + 1)
                           : text.rfind('\n', sign) + 1;
}

void read_benchmark_output(const JobFile& output, SourceSettings& source) {
  if (output.text.find(kBanner) != std::string::npos) return read_console(output.text, output.name, source);
  read_json(output.text.substr(start_of_benchmark_output(output.text)), output.name, source);
}

std::map<std::string, double> measurements_in(const JobFile& output) {
  SourceSettings source;
  read_benchmark_output(output, source);
  std::map<std::string, double> measured;
  for (const Figure& figure : figures()) {
    const auto found = source.leaves.find(std::string("result.") + figure.name);
    const double number = figure.result != nullptr && found != source.leaves.end()
                              ? codec::Number{0, 1e12}.read(found->second.value)
                              : 0;
    if (number > 0) measured[figure.result] = number * figure.unit;
  }
  return measured;
}

}  // namespace rehearse
