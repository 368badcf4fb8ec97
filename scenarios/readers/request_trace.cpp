#include "scenarios/readers/request_trace.hpp"

#include <boost/algorithm/string.hpp>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <sstream>

#include "scenarios/files/instant_columns.hpp"
#include "scenarios/files/text_file.hpp"
#include "sim/random.hpp"
#include "sim/values/codecs.hpp"

namespace rehearse {
namespace {

constexpr std::size_t kMostRequestBytes = 256 * kMegabyte;
constexpr codec::Count kRequestTokens{0, 1 << 24};

const std::vector<Field>& request_fields() {
  static const std::vector<Field> fields{
      {"timestamp", CellType::time, "arrival_time arrived_at arrival time", "", Precedence::listed},
      {"prompt_tokens", CellType::whole,
       "contexttokens context_tokens request_tokens input_tokens input_length input_toks num_prefill_tokens "
       "prompt_length"},
      {"output_tokens", CellType::whole,
       "generatedtokens generated_tokens response_tokens output_length output_toks num_decode_tokens "
       "completion_tokens"},
      {"model", CellType::label},
      {"session_id", CellType::label, "conversation_id conversation session"}};
  return fields;
}

CacheKey key_of_text(const std::string& text) { return text.empty() ? 0 : RandomStream(0, text)(); }

/// Collects requests, in any order.
class RequestCollector {
 public:
  /// Others' readers skip requests without tokens too: they are failures.
  void add(RequestTrace::Entry entry, const std::string& model) {
    if (entry.prompt == 0 || entry.output == 0) return void(++failed_);
    const auto [known, is_new] = models_.try_emplace(model, static_cast<int>(trace.models.size()));
    if (is_new) trace.models.push_back(model);
    entry.model = known->second;
    late_ += !trace.entries.empty() && entry.at < trace.entries.back().at ? 1 : 0;
    trace.entries.push_back(entry);
  }

  RequestTrace finish(const std::string& file, Notes& notes) {
    std::vector<RequestTrace::Entry>& entries = trace.entries;
    if (entries.empty())
      throw InputError({file}, "has no request with both a prompt and an output; add some");
    std::ranges::stable_sort(entries, {}, &RequestTrace::Entry::at);
    const Seconds first = entries.front().at;
    for (RequestTrace::Entry& entry : entries) entry.at -= first;
    if (entries.back().at > 10 * kYear)
      throw InputError({file},
                       fmt::format("its requests span {}; check their times, or give the trace's time_unit",
                                   readable(entries.back().at)));
    if (late_ > 0)
      notes.push_back(
          fmt::format("The trace is out of order in {} places. Its requests are sorted by time.", late_));
    if (failed_ > 0)
      notes.push_back(
          fmt::format("{} of the trace's requests have no prompt or no output, and are left out.", failed_));
    return std::move(trace);
  }

  RequestTrace trace;

 private:
  std::map<std::string, int> models_{{"", 0}};
  long failed_ = 0;
  long late_ = 0;
};

void read_request_table(const std::string& text, const std::string& file, const TimeKeys& keys,
                        RequestCollector& into) {
  const std::vector<Field>& fields = request_fields();
  DataTable table(text, file, fields[1].names());
  table.recognise(fields);
  const auto column = [&](std::size_t field) {
    if (const std::optional<std::size_t> place = table.place_of(fields[field].name)) return *place;
    throw InputError(
        {file, table.header().line},
        fmt::format(
            "there is no column '{}'; a trace of requests needs timestamp, prompt_tokens and output_tokens",
            fields[field].name));
  };
  const std::array places{column(0), column(1), column(2)};
  const auto label = [&table](const DataTable::Row& row, const char* name) {
    const std::optional<std::size_t> place = table.place_of(name);
    return place ? table.text(row, *place) : "";
  };
  InstantColumns instants(table, {"timestamp"}, keys, Seconds(1));
  for (const DataTable::Row& row : table.rows()) {
    const std::optional<Seconds> at = instants.read(row, places[0]);
    if (!at)
      throw InputError({file, row.line, "timestamp"}, "the cell is empty; every request needs its time");
    into.add({.at = *at,
              .prompt = kRequestTokens.read(table.required(row, "prompt_tokens")),
              .output = kRequestTokens.read(table.required(row, "output_tokens")),
              .conversation = key_of_text(label(row, "session_id"))},
             label(row, "model"));
  }
}

/// One line of JSON.
class RequestLine {
 public:
  RequestLine(const std::string& line, Place place)
      : json_(nlohmann::json::parse(line, keeps_shallow, false)), place_(std::move(place)) {
    if (!json_.is_object())
      throw InputError(place_, "is not one JSON object; a trace has a whole request on each line");
  }

  [[nodiscard]] bool has(const char* name) const { return json_.contains(name); }

  /// Empty if it has none of the names.
  [[nodiscard]] Node value(const std::vector<std::string>& names) const {
    for (const std::string& name : names) {
      const auto found = json_.find(name);
      if (found != json_.end() && !found->is_null())
        return Node::scalar(found->is_string() ? found->get<std::string>() : found->dump(),
                            {place_.file, place_.line, name});
    }
    return {};
  }

  [[nodiscard]] Node required(const std::vector<std::string>& names) const {
    Node found = value(names);
    if (!found.is_scalar()) throw InputError(place_, fmt::format("has no {}; add it", names.front()));
    return found;
  }

  /// A block's number need not tell what came before it, so its key does.
  int add_blocks(std::vector<CacheKey>& blocks) const {
    const auto ids = json_.find("hash_ids");
    if (ids == json_.end() || ids->is_null()) return 0;
    if (!ids->is_array() || !std::ranges::all_of(*ids, &nlohmann::json::is_primitive))
      throw InputError({place_.file, place_.line, "hash_ids"}, "expected a list of numbers or texts");
    CacheKey key = 1;
    for (const nlohmann::json& id : *ids)
      blocks.push_back(
          key = hash_with(key, id.is_number_integer() ? id.get<std::uint64_t>() : key_of_text(id.dump())));
    return static_cast<int>(ids->size());
  }

 private:
  static bool keeps_shallow(int depth, nlohmann::json::parse_event_t /*event*/, nlohmann::json& /*value*/) {
    return depth <= 2;
  }

  nlohmann::json json_;
  Place place_;
};

// Mooncake counts milliseconds. Bailian has the same names and counts seconds, but also numbers its chats.
Seconds time_of(const RequestLine& line, std::optional<Seconds> unit, const std::vector<std::string>& names) {
  constexpr codec::Number kAnyTime{0, 1e19};
  if (line.has("arrival_time_ns")) return kAnyTime.read(line.required({"arrival_time_ns"})) * Seconds(1e-9);
  const bool mooncake = line.has("timestamp") && line.has("input_length") && !line.has("chat_id");
  return kAnyTime.read(line.required(names)) * unit.value_or(mooncake ? kMillisecond : Seconds(1));
}

bool is_remark(std::string_view line) {
  const std::size_t first = line.find_first_not_of(" \t");
  return first == std::string_view::npos ||
         std::string_view("#/`").find(line[first]) != std::string_view::npos;
}

/// Of the first line that is no remark.
char first_letter(const std::string& text) {
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (!is_remark(line)) return line[line.find_first_not_of(" \t")];
  }
  return ' ';
}

void read_request_lines(const std::string& text, const std::string& file, std::optional<Seconds> unit,
                        RequestCollector& into) {
  std::vector<std::vector<std::string>> names;
  for (const Field& field : request_fields()) names.push_back(field.names());
  std::map<std::string, CacheKey> chats;
  std::istringstream lines(text);
  int number = 0;
  for (std::string written; std::getline(lines, written);) {
    ++number;
    if (is_remark(written)) continue;
    const RequestLine line(written, {file, number});
    RequestTrace::Entry entry{.at = time_of(line, unit, names[0]),
                              .prompt = kRequestTokens.read(line.required(names[1])),
                              .output = kRequestTokens.read(line.required(names[2])),
                              .first_block = into.trace.blocks.size(),
                              .conversation = key_of_text(line.value(names[4]).text)};
    entry.blocks = line.add_blocks(into.trace.blocks);
    if (const std::string chat = line.value({"chat_id"}).text; !chat.empty()) {
      const auto parent = chats.find(line.value({"parent_chat_id"}).text);
      entry.conversation = chats[chat] = parent != chats.end() ? parent->second : key_of_text(chat);
    }
    into.add(entry, line.value(names[3]).text);
  }
}

/// The power of two that suits the most requests, and among equals the largest up to Mooncake's 512.
int block_size_of(const RequestTrace& trace, const std::string& file, const std::string& key) {
  const auto suited_by = [&trace](int size) {
    return std::ranges::count_if(trace.entries, [size](const RequestTrace::Entry& entry) {
      return entry.blocks > 0 &&
             (entry.blocks == (entry.prompt + size - 1) / size || entry.blocks == entry.prompt / size);
    });
  };
  const int best = std::ranges::max({512, 256, 128, 64, 32, 16, 8, 4, 2, 1, 1024, 2048, 4096}, {}, suited_by);
  if (2 * suited_by(best) >
      std::ranges::count_if(trace.entries, std::identity(), &RequestTrace::Entry::blocks))
    return best;
  throw InputError({file}, fmt::format("its hash_ids suit no size of block; give {}.block_tokens", key));
}

}  // namespace

RequestTrace parse_request_trace(const std::string& text, const std::string& file, const TraceFile& settings,
                                 const std::string& key, Notes& notes) {
  RequestCollector collector;
  const char first = first_letter(text);
  if (first == '[')
    throw InputError({file},
                     "is one JSON list; a trace has a request on each line, as `jq -c '.[]'` writes it");
  if (first == '{') {
    read_request_lines(text, file, settings.time_unit, collector);
  } else {
    read_request_table(text, file, {key, settings.time_unit, settings.date_order}, collector);
  }
  RequestTrace trace = collector.finish(file, notes);
  if (!trace.blocks.empty())
    trace.block_tokens = settings.block_tokens ? *settings.block_tokens : block_size_of(trace, file, key);
  if (trace.blocks.empty() && settings.block_tokens)
    notes.push_back(key + ".block_tokens has no effect, because the trace has no hash_ids.");
  notes.push_back(fmt::format("The trace's requests number {}, and span {}.",
                              readable(static_cast<double>(trace.entries.size())),
                              readable(trace.entries.back().at)));
  return trace;
}

RequestTrace read_request_trace(const std::filesystem::path& path, const TraceFile& settings,
                                const Place& named_at, Notes& notes) {
  return parse_request_trace(read_text(path, kMostRequestBytes, named_at), path.string(), settings,
                             named_at.key, notes);
}

}  // namespace rehearse
