#include "scenarios/policies/session.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <atomic>

#include "platforms/prices.hpp"
#include "scenarios/policies/question.hpp"
#include "sim/process/policy_host.hpp"

namespace rehearse {
namespace {

constexpr int kProtocol = 1;
constexpr int kDeepestReply = 8;

bool says_nothing(const Json& json) { return json.is_null() || (json.is_array() && json.empty()); }

Node node_of_reply(const Json& json) {
  if (json.is_null()) return {};
  if (json.is_primitive()) return Node::scalar(json.is_string() ? json.get<std::string>() : json.dump());
  Node node = json.is_array() ? Node::list() : Node::block();
  for (const auto& item : json.items()) {
    if (json.is_object() && says_nothing(item.value())) continue;
    node.children.push_back(node_of_reply(item.value()));
    if (json.is_object()) node.children.back().name = item.key();
  }
  return node;
}

// clang-format off
const ViewFields<Cluster>& cluster_fields() {
  using P = const Pool&;
  static const ViewFields<Pool> pool{
    {"name", &Pool::name, ""},
    {"gpu", [](P each) { return each.gpu.name; }, ""},
    {"nodes", &Pool::nodes, ""},
    {"gpus_per_node", &Pool::gpus_per_node, ""},
    {"tflops", [](P each) { return each.gpu.fp16 / kTflops; }, "The dense 16-bit peak of one GPU."},
    {"memory_gib", [](P each) { return each.gpu.memory / kGiB; }, ""},
    {"memory_gb_per_s", [](P each) { return each.gpu.memory_bandwidth / kGBps; }, ""},
    {"usd_per_gpu_hour", [](P each) { return price_of(each) ? Json(price_of(each)->total()) : Json(); }, "Or null."},
  };
  static const ViewFields<Cluster> fields{
    {"seed", &Cluster::seed, "For a policy that draws at random."},
    {"pools", &Cluster::pools, pool, "Views name them by their places here."},
  };
  return fields;
}
// clang-format on

/// Each with its queries, and those with their arguments.
Json questions_of(const PolicyKind& kind) {
  Json all = Json::object();
  for (const QuestionInfo& question : kind.questions) {
    Json& queries = all[question.name] = Json::object();
    for (const QueryInfo& query : question.queries) queries[query.name] = names_in(query.arguments).words;
  }
  return all;
}

}  // namespace

std::optional<Node> parse_reply(const std::string& line) {
  int deepest = 0;
  const auto keep_shallow = [&deepest](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    return (deepest = std::max(deepest, depth)) <= kDeepestReply;
  };
  const Json answer = Json::parse(line, keep_shallow, false);
  if (answer.is_discarded() || deepest > kDeepestReply) return std::nullopt;
  return says_nothing(answer) ? Node::block() : node_of_reply(answer);
}

const std::vector<FieldInfo>& common_settings() {
  static const std::vector<FieldInfo> infos = infos_of(cluster_fields());
  return infos;
}

PolicySession::PolicySession(const PolicyKind& kind, const ExternalPolicy& policy, const Cluster& cluster,
                             Json settings)
    : choice_(policy.choice) {
  static std::atomic<long> sessions = 0;
  settings.update(json_of_view(cluster_fields(), cluster));
  Json start{{"protocol", kProtocol},
             {"kind", kind.name},
             {"name", choice_.label()},
             {"settings", std::move(settings)},
             {"parameters", policy.parameters.is_block() ? json_of(policy.parameters) : Json::object()},
             {"questions", questions_of(kind)},
             {"options", names_in(kind.options).words}};
  if (policy.command) {
    program_.emplace(*policy.command, choice_.written->value.place.key);
  } else {
    id_ = fmt::format("{}.{}", getpid(), ++sessions);
    start["callable"] = policy.callable;
  }
  greeting_ = exchange("start", Seconds(), std::move(start));
  assign_paths(greeting_, "");
  if (const Node* reason = greeting_.find("refuses")) refuse(Seconds(), reason->text);
  const codec::Word questions = names_in(kind.questions);
  const Node* answers = greeting_.find("answers");
  if (answers == nullptr)
    refuse(Seconds(), fmt::format("its answer to 'start' needs answers, a list of some of {}",
                                  fmt::join(questions.words, ", ")));
  answers_ = reading("start", Seconds(), [&] { return codec::ListOf{questions}.read(*answers); });
  greeting_.erase("answers");
}

bool PolicySession::answers(const std::string& question) const {
  return std::ranges::count(answers_, question) > 0;
}

Node PolicySession::exchange(const std::string& question, Seconds now, Json message) {
  message["ask"] = question;
  if (!program_) message["session"] = id_;
  std::string line;
  try {
    line = program_ ? program_->ask(json_text(message)) : ask_policy_host(json_text(message));
  } catch (const InputError& error) {
    choice_.refuse(now, error.problem());
  }
  std::optional<Node> answer = parse_reply(line);
  if (!answer)
    refuse(now, fmt::format("it answered '{}' with {}; expected one JSON value on a line, with finite "
                            "numbers, and any other output on standard error",
                            question, Node::scalar(line).quoted()));
  return std::move(*answer);
}

Node PolicySession::ask(const std::string& question, Seconds now, Json view, const std::string& main,
                        const Queries& queries) {
  Node answer = exchange(question, now, std::move(view));
  while (answer.is_block() && answer.find("query") != nullptr) {
    const std::string name = answer.find("query")->text;
    answer.erase("query");
    assign_paths(answer, name);
    Json value = reading(question, now, [&] { return queries(name, answer); });
    answer = exchange("reply", now, {{"value", std::move(value)}});
  }
  if (!answer.is_block()) {
    Node whole = Node::block();
    whole.put(main, std::move(answer));
    answer = std::move(whole);
  }
  assign_paths(answer, "");
  return answer;
}

void PolicySession::refuse(Seconds now, const std::string& reason) {
  choice_.refuse(now, program_ ? program_->with_last_messages(reason) : reason);
}

void PolicySession::refuse_answer(const std::string& question, Seconds now, const InputError& error) {
  refuse(now, fmt::format("in its answer to '{}', {}", question, error.what()));
}

}  // namespace rehearse
