#include "scenarios/files/yaml.hpp"

#include <fmt/format.h>
#include <yaml-cpp/emitter.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <optional>
#include <sstream>

#include "scenarios/files/text_file.hpp"

namespace rehearse {
namespace {

constexpr std::size_t kDeepestNesting = 32;
constexpr std::size_t kMostValues = 100'000;
constexpr std::size_t kMostBytes = 2 * kMegabyte;

/// A long value counts as several, so that aliases cannot multiply it without bound.
std::size_t weight_of(const Node& node) {
  std::size_t weight = 1 + (node.name.size() + node.text.size()) / 200;
  for (const Node& child : node.children) weight += weight_of(child);
  return weight;
}

class TreeBuilder : public YAML::EventHandler {
 public:
  TreeBuilder(const std::string& file, RepeatedKeys repeated) : file_(file), repeated_(repeated) {
    root.place.file = file;
  }

  Node root;

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add({.place = place_of(mark)}, anchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& value) override {
    add(Node::scalar(value, place_of(mark)), anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto target = anchors_.find(anchor);
    if (target == anchors_.end())
      throw InputError(place_of(mark), "an alias refers to the block that holds it; remove it");
    values_ += weight_of(target->second);
    add(target->second, YAML::NullAnchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open({.kind = Node::Kind::list, .place = place_of(mark)}, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Node::block(place_of(mark)), anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Open {
    Node node;
    YAML::anchor_t anchor = YAML::NullAnchor;
    std::optional<Node> key;
    std::map<std::string, int> key_lines;
  };

  [[nodiscard]] Place place_of(const YAML::Mark& mark) const {
    return {.file = file_, .line = mark.line + 1};
  }

  void open(Node node, YAML::anchor_t anchor) {
    if (open_.size() == kDeepestNesting)
      node.refuse(fmt::format("values are nested more than {} deep", kDeepestNesting));
    open_.push_back({std::move(node), anchor});
  }

  // The merge key `<<` supplies the keys that its block lacks.
  void close() {
    Open closed = std::move(open_.back());
    open_.pop_back();
    if (const Node* merge = closed.node.is_block() ? closed.node.find("<<") : nullptr;
        merge != nullptr && merge->is_block()) {
      const Node shared = *merge;
      closed.node.erase("<<");
      for (const Node& entry : shared.children) {
        if (!closed.key_lines.contains(entry.name)) closed.node.children.push_back(entry);
      }
    }
    add(std::move(closed.node), closed.anchor);
  }

  void add(Node node, YAML::anchor_t anchor) {
    if (++values_ > kMostValues)
      node.refuse(fmt::format("the file has more than {} values, counting aliases", kMostValues));
    if (anchor != YAML::NullAnchor) anchors_[anchor] = node;
    if (open_.empty()) return set_root(std::move(node));
    Open& parent = open_.back();
    if (parent.node.is_block() && !parent.key) return set_key(parent, std::move(node));
    if (parent.key) {
      node.name = parent.key->text;
      node.place = parent.key->place;
      parent.key.reset();
    }
    parent.node.children.push_back(std::move(node));
  }

  void set_root(Node node) {
    if (node.kind == Node::Kind::empty) return;
    if (root.kind != Node::Kind::empty) node.refuse("a second document starts here; keep one in each file");
    root = std::move(node);
  }

  void set_key(Open& parent, Node key) const {
    if (!key.is_scalar()) key.refuse(fmt::format("got {} as a key; a key is a plain word", key.quoted()));
    if (const auto [first, is_new] = parent.key_lines.try_emplace(key.text, key.place.line); !is_new) {
      if (repeated_ == RepeatedKeys::refuse)
        key.refuse(
            fmt::format("duplicate key {}, first given on line {}; keep one", key.quoted(), first->second));
      parent.node.erase(key.text);
    }
    parent.key = std::move(key);
  }

  const std::string& file_;
  RepeatedKeys repeated_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Node> anchors_;
  std::size_t values_ = 0;
};

bool fits_one_line(const Node& node) {
  constexpr std::size_t kLongestLine = 70;
  std::size_t length = 0;
  for (const Node& child : node.children)
    length += child.name.size() + child.text.size() + (child.is_scalar() ? 4 : kLongestLine + 1);
  return length <= kLongestLine;
}

void emit(const Node& node, YAML::Emitter& out) {
  if (node.kind == Node::Kind::empty) {
    out << YAML::Null;
    return;
  }
  if (node.is_scalar()) {
    out << node.text;
    return;
  }
  if (fits_one_line(node)) out << YAML::Flow;
  out << (node.is_block() ? YAML::BeginMap : YAML::BeginSeq);
  for (const Node& child : node.children) {
    if (node.is_block()) out << YAML::Key << child.name << YAML::Value;
    emit(child, out);
  }
  out << (node.is_block() ? YAML::EndMap : YAML::EndSeq);
}

}  // namespace

Node parse_yaml(const std::string& text, const std::string& file, RepeatedKeys repeated) {
  constexpr int kMostDocuments = 4;  // yaml-cpp can report empty documents without end on a stray comma.
  std::istringstream input(text);
  TreeBuilder builder(file, repeated);
  try {
    YAML::Parser parser(input);
    for (int documents = 0; parser.HandleNextDocument(builder); ++documents) {
      if (documents == kMostDocuments)
        throw InputError({.file = file}, "this is not YAML or JSON; look for a stray comma");
    }
  } catch (const YAML::Exception& error) {
    throw InputError(
        {.file = file, .line = error.mark.line + 1},
        fmt::format("this is not YAML or JSON ({}); check the brackets, and indent with spaces", error.msg));
  }
  assign_paths(builder.root, "");
  return std::move(builder.root);
}

Node read_yaml(const std::filesystem::path& path, const Place& named_at) {
  return parse_yaml(read_text(path, kMostBytes, named_at), path.string());
}

std::string to_yaml_line(const Node& value) {
  YAML::Emitter out;
  out << YAML::Flow;
  emit(value, out);
  return out.c_str();
}

std::string to_yaml(const Node& document) {
  YAML::Emitter out;
  emit(document, out);
  return std::string(out.c_str()) + "\n";
}

}  // namespace rehearse
