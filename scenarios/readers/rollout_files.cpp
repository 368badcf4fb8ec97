#include "scenarios/readers/rollout_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "scenarios/readers/length_file.hpp"
#include "sim/values/codecs.hpp"

namespace rehearse {
namespace {

using Row = DataTable::Row;
using ByPrompt = std::map<std::string, std::vector<RecordedResponse>>;

constexpr int kMostTokens = 1 << 24;

Node cell_or_blank(const DataTable& table, const Row& row, const std::string& column) {
  if (!table.has(column))
    throw InputError({table.file(), table.header().line},
                     fmt::format("there is no column '{}'; add it", column));
  return table.cell(row, column).value_or(Node{.place = {table.file(), row.line, column}});
}

/// The columns of a table of responses, besides their lengths.
std::vector<Field> response_fields() {
  return {{"prompt", CellType::label, "prompt_id prompt_index", "", Precedence::listed},
          {"dataset", CellType::label},
          {"correct", CellType::other, "is_correct"}};
}

std::vector<Field> turn_fields() {
  std::vector<Field> fields = response_fields();
  fields.insert(fields.end(),
                {{"episode", CellType::label, "episode_id", "", Precedence::listed},
                 {"turn", CellType::whole, "turn_id turn_index"},
                 {"tool_tokens", CellType::whole, "tool_output_tokens tool_response_tokens", "tool_len*"},
                 {"tool_s", CellType::time, "tool tool_time", "tool_time", Precedence::own_name, 1}});
  return fields;
}

/// Data sets number their prompts independently.
std::string prompt_of(const DataTable& table, const Row& row) {
  if (!table.has("prompt")) return "";
  return table.cell(row, "dataset").value_or(Node()).text + "\n" +
         codec::Text{}.read(cell_or_blank(table, row, "prompt"));
}

double mean_tokens(const std::vector<RecordedResponse>& responses) {
  double sum = 0;
  for (const RecordedResponse& response : responses) sum += static_cast<double>(tokens_of(response));
  return sum / static_cast<double>(responses.size());
}

Recorded in_order_of_length(ByPrompt prompts) {
  std::multimap<double, std::vector<RecordedResponse>> by_mean;
  for (auto& [name, responses] : prompts) {
    std::ranges::stable_sort(responses, {}, tokens_of);
    const double mean = mean_tokens(responses);
    by_mean.emplace(mean, std::move(responses));
  }
  Recorded recorded;
  for (auto& [mean, responses] : by_mean) recorded.push_back(std::move(responses));
  return recorded;
}

Turn turn_of(const DataTable& table, const Row& row, int tokens) {
  Turn turn{.tokens = std::min(tokens, kMostTokens)};
  if (const std::optional<Node> cell = table.cell(row, "tool_tokens"))
    turn.tool_tokens = codec::Count{0, kMostTokens}.read(*cell);
  if (const std::optional<Node> cell = table.cell(row, "tool_s"))
    turn.tool_time = Seconds(codec::Number{0, 1e9}.read(*cell));
  return turn;
}

double pass_rate_of(const DataTable& table, const Row& row) {
  if (table.has("pass_rate")) return codec::Number{0, 1}.read(cell_or_blank(table, row, "pass_rate"));
  const int tries = codec::Count{}.read(cell_or_blank(table, row, "n"));
  return 1.0 * codec::Count{0, tries}.read(cell_or_blank(table, row, "passes")) / tries;
}

}  // namespace

long tokens_of(const RecordedResponse& response) {
  long tokens = -response.turns.back().tool_tokens;  // No call follows the last turn.
  for (const Turn& turn : response.turns) tokens += turn.tokens + turn.tool_tokens;
  return tokens;
}

Recorded read_responses(const std::filesystem::path& path, const std::optional<std::string>& column,
                        const Place& named_at) {
  ByPrompt prompts;
  for_each_length(
      path, column, named_at, response_fields(),
      [&prompts](const DataTable& table, const Row& row, int tokens) {
        prompts[prompt_of(table, row)].push_back(
            {{{.tokens = std::min(tokens, kMostTokens)}},
             table.has("correct") ? std::optional(codec::Flag::read(cell_or_blank(table, row, "correct")))
                                  : std::nullopt});
      });
  return in_order_of_length(std::move(prompts));
}

Recorded read_episodes(const std::filesystem::path& path, bool with_tool_times, const Place& named_at) {
  constexpr std::size_t kMostTurns = 4096;
  struct Episode {
    std::map<double, Turn> turns;
    std::optional<bool> correct;
    std::map<double, Place> untimed;
  };
  std::map<std::pair<std::string, std::string>, Episode> episodes;
  for_each_length(
      path, std::nullopt, named_at, turn_fields(), [&](const DataTable& table, const Row& row, int tokens) {
        if (const std::optional<Node> count = table.cell(row, "count");
            count && parse_number(count->text) != 1)
          count->refuse(
              "a row is one turn of one episode; write each out, or rename this column other_count");
        const Node name = cell_or_blank(table, row, "episode");
        if (with_tool_times) cell_or_blank(table, row, "tool_s");
        Episode& episode = episodes[{prompt_of(table, row), codec::Text{}.read(name)}];
        const double place =
            table.has("turn") ? codec::Count{0}.read(cell_or_blank(table, row, "turn")) : row.line;
        if (!episode.turns.try_emplace(place, turn_of(table, row, tokens)).second)
          name.refuse(
              fmt::format("{} has turn {} twice; give each episode its own name", name.quoted(), place));
        if (with_tool_times && !table.cell(row, "tool_s"))
          episode.untimed[place] = {table.file(), row.line, "tool_s"};
        if (episode.turns.size() > kMostTurns)
          name.refuse(fmt::format("{} has more than 4,096 turns; split it", name.quoted()));
        if (table.has("correct")) episode.correct = episode.correct.value_or(false);
        if (const std::optional<Node> cell = table.cell(row, "correct"))
          episode.correct = codec::Flag::read(*cell);
      });
  ByPrompt prompts;
  for (const auto& [key, episode] : episodes) {
    if (!episode.untimed.empty() && episode.untimed.begin()->first < episode.turns.rbegin()->first)
      throw InputError(episode.untimed.begin()->second,
                       "is empty, but a turn follows; give the call's seconds, or 0");
    RecordedResponse& response = prompts[key.first].emplace_back(RecordedResponse{{}, episode.correct});
    for (const auto& [place, turn] : episode.turns) response.turns.push_back(turn);
  }
  return in_order_of_length(std::move(prompts));
}

std::vector<double> read_pass_rates(const std::filesystem::path& path, const Place& named_at, Notes& notes) {
  DataTable table = DataTable::read(path, {"pass_rate", "passes"}, named_at);
  std::vector<Field> fields{{"pass_rate"},
                            {"passes", CellType::whole},
                            {"n", CellType::whole},
                            {"visit", CellType::whole, "", "epoch"},
                            count_field()};
  // Beside a pass rate, samples and responses are the tries for one prompt.
  fields.back().lookalikes = "weight* share proportion prompts n_prompts num_prompts prompt_count";
  table.recognise(fields);
  if (table.has("count") && table.has("prompt"))
    throw InputError({table.file(), table.header().line, table.heading(*table.place_of("count"))},
                     "this may count one prompt's tries, or prompts that are alike; rename it n, or remove "
                     "the column prompt");
  const std::vector<int> counts = row_counts(table);
  std::map<int, std::vector<double>> by_visit;
  for (std::size_t index = 0; index < counts.size(); ++index) {
    const Row& row = table.rows()[index];
    if (counts[index] == 0) continue;
    std::vector<double>& rates =
        by_visit[table.has("visit") ? codec::Count{0}.read(cell_or_blank(table, row, "visit")) : 0];
    rates.insert(rates.end(), counts[index], pass_rate_of(table, row));
  }
  if (by_visit.empty())
    throw InputError({.file = path.string()}, "the table has no rows; add one for each prompt");
  if (by_visit.size() > 1)
    notes.emplace_back("Pass rates are those of each prompt's first visit in the file.");
  std::vector<double> rates = std::move(by_visit.begin()->second);
  std::ranges::sort(rates, std::greater());
  return rates;
}

}  // namespace rehearse
