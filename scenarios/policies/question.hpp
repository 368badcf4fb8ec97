#pragma once

#include <ranges>

#include "scenarios/policies/session.hpp"

namespace rehearse {

// The means to declare what a policy sees, may ask, and answers.

/// A time that never comes is null, as is whatever is absent.
inline Json json_value(Seconds time) { return time < kNever ? Json(time.value()) : Json(); }
template <class Value>
Json json_value(const Value& value) {
  return Json(value);
}
template <class Value>
Json json_value(const std::optional<Value>& value) {
  return value ? json_value(*value) : Json();
}

/// A list of one part of each item.
template <class Items, class Part>
Json json_column(const Items& items, const Part& part) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(json_value(std::invoke(part, item)));
  return list;
}

template <class View>
struct ViewField;
template <class View>
using ViewFields = std::vector<ViewField<View>>;

template <class View>
Json json_of_view(const ViewFields<View>& fields, const View& view) {
  Json json = Json::object();
  auto& members = json.get_ref<Json::object_t&>();
  members.reserve(fields.size() + 3);
  for (const ViewField<View>& field : fields) members.emplace_back(field.info.name, field.value(view));
  return json;
}

template <class View>
std::vector<FieldInfo> infos_of(const ViewFields<View>& fields) {
  std::vector<FieldInfo> infos(fields.size());
  std::ranges::transform(fields, infos.begin(), &ViewField<View>::info);
  return infos;
}

template <class View>
struct ViewField {
  /// `get` is a member, or a function of the view.
  template <class Get>
  ViewField(const char* name, Get get, const char* help)
      : info{name, help}, value([get](const View& view) { return json_value(std::invoke(get, view)); }) {}

  /// One that is an `Item`, or a list of them.
  template <class Get, class Item>
  ViewField(const char* name, Get get, const ViewFields<Item>& fields, const char* help)
      : info{name, help, infos_of(fields)}, value([get, fields](const View& view) {
          const auto& items = std::invoke(get, view);
          if constexpr (std::ranges::range<decltype(items)>) {
            return json_column(items, [&](const Item& item) { return json_of_view(fields, item); });
          } else {
            return json_of_view<Item>(fields, items);
          }
        }) {}

  FieldInfo info;
  std::function<Json(const View&)> value;
};

template <class View>
struct ViewQuery {
  template <class Reply>
  ViewQuery(const char* name, Reply reply, std::string help)
      : info{name, std::move(help)}, value([reply](const View& view, const Node& arguments) {
          check_keys(arguments, {});
          return json_value(reply(view));
        }) {}

  template <class Arguments, class Reply>
  ViewQuery(const char* name, const Section<Arguments>& keys, Reply reply, std::string help)
      : info{name, std::move(help), keys.keys()},
        value([keys, reply](const View& view, const Node& arguments) {
          return json_value(reply(view, keys.read(arguments)));
        }) {}

  QueryInfo info;
  std::function<Json(const View&, const Node&)> value;
};

template <class View, class Answer>
struct PolicyQuestion {
  const char* name;
  const char* when;
  std::function<Seconds(const View&)> now;
  ViewFields<View> view;
  Section<Answer> answer;
  std::vector<ViewQuery<View>> queries{};

  [[nodiscard]] QuestionInfo info() const {
    QuestionInfo all{name, when, infos_of(view), answer.keys()};
    for (const ViewQuery<View>& query : queries) all.queries.push_back(query.info);
    return all;
  }

  Answer ask(PolicySession& session, const View& seen) const {
    return read(session, seen, exchange(session, seen));
  }

  /// Empty if the policy does not take this question, or answers with nothing.
  std::optional<Answer> ask_if_wanted(PolicySession& session, const View& seen) const {
    const Node given = session.answers(name) ? exchange(session, seen) : Node();
    return given.children.empty() ? std::nullopt : std::optional(read(session, seen, given));
  }

  Answer read(PolicySession& session, const View& seen, const Node& given) const {
    return session.reading(name, now(seen), [&] { return answer.read(given); });
  }

  Node exchange(PolicySession& session, const View& seen) const {
    const auto reply = [&](const std::string& query, const Node& arguments) {
      codec::Word known;
      for (const ViewQuery<View>& each : queries) known.words.push_back(each.info.name);
      return queries[known.index(Node::scalar(query, {.key = "query"}))].value(seen, arguments);
    };
    const Seconds time = now(seen);
    Json json = json_of_view(view, seen);
    json["now_s"] = time.value();
    return session.ask(name, time, std::move(json), answer.keys().front().name, reply);
  }
};

/// An answer, or a query's arguments, with one key.
template <class Value>
struct OneKey {
  Value value{};
};

template <class Value, class Codec>
Section<OneKey<Value>> one_key(const char* name, const Codec& codec, const char* help, bool required = true) {
  Key<OneKey<Value>> declared = required_key(name, &OneKey<Value>::value, codec, help);
  declared.info.required = required;
  return Section<OneKey<Value>>({declared});
}

inline constexpr auto kItsValue = [](const auto& /*view*/, auto answer) { return std::move(answer.value); };
inline constexpr auto kAsItIs = [](const auto& /*view*/, auto answer) { return answer; };
inline constexpr auto kBeforeTheRun = [](const auto& /*view*/) { return Seconds(); };

template <class Kind>
std::vector<RegisteredPolicy> registered_policies() {
  const std::size_t built_in = built_in_policies(std::type_identity<Kind>()).size();
  std::vector<RegisteredPolicy> all;
  for (const Kind& policy : policies<Kind>())
    all.push_back({policy.name, policy.help, policy.parameters, all.size() >= built_in});
  return all;
}

/// The names by which users know a kind.
struct KindNames {
  const char* name;
  const char* keys;
  const char* cpp_type;
};

/// A kind that has one question. `decision` makes the answer into what the policy returns.
template <class Kind, class View, class Answer, class Decision>
PolicyKind kind_with(KindNames names, const PolicyQuestion<View, Answer>& question, Decision decision,
                     const Section<decltype(Kind::traits)>& options = Section<decltype(Kind::traits)>({})) {
  const auto start = [=](const PolicyKind& kind, const ExternalPolicy& policy, const Cluster& cluster) {
    const auto session = std::make_shared<PolicySession>(kind, policy, cluster);
    const auto decide = [=](const View& view) { return decision(view, question.ask(*session, view)); };
    return std::any(Kind{policy.choice.label(), "", decide, session->options(options)});
  };
  return {names.name,     names.keys, names.cpp_type, registered_policies<Kind>(), {question.info()},
          options.keys(), {},         start};
}

}  // namespace rehearse
