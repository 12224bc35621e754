// Thompson's construction, then the subset construction.
#include "ops/text/regex_automaton.hpp"

#include <set>

#include "ingot/kernels/text/automaton.hpp"
#include "ops/text/regex_pattern.hpp"
#include "support/error.hpp"
#include "support/strings.hpp"

namespace ingot::translator {
namespace {

using detail::Automaton;
using Kind = Pattern::Kind;

constexpr size_t most_steps = 200'000;
constexpr size_t most_states = 20'000;

/// Reads a byte of a range (Kind::characters), goes on to any of `next` (Kind::choice), or tests where it stands.
struct Step {
  Kind kind;
  Ints next{};
  int first = 0;
  int last = 0;
};

/// The automaton that may be in several steps at once. It is built from its end: each part knows what follows it.
class Steps {
public:
  static constexpr int64_t accept = 0;

  explicit Steps(const std::string& source) : source_(source), start_(add(parse_pattern(source), accept)) {}

  int64_t start() const { return start_; }
  const std::vector<Step>& all() const { return steps_; }

  [[noreturn]] void refuse() const {
    fail("the regular expression {} needs too large a table; lower its counts of repetitions", quoted_name(source_));
  }

  /// All that `from` leads to without reading a byte, between the given neighbours.
  std::set<int64_t> closure(Ints from, Automaton::Start before, Automaton::Ending after) const {
    const bool at_boundary = (before == Automaton::after_word) != (after == Automaton::before_word);
    std::set<int64_t> reached;
    while (!from.empty()) {
      const Step& step = steps_[from.back()];
      const bool is_new = reached.insert(from.back()).second;
      from.pop_back();
      const bool passes = step.kind == Kind::choice ||
                          (step.kind == Kind::beginning && before == Automaton::at_beginning) ||
                          (step.kind == Kind::end && after == Automaton::at_end) ||
                          step.kind == (at_boundary ? Kind::boundary : Kind::no_boundary);
      if (is_new && passes) from.insert(from.end(), step.next.begin(), step.next.end());
    }
    return reached;
  }

private:
  int64_t add(Step step) {
    if (steps_.size() >= most_steps) refuse();
    steps_.push_back(std::move(step));
    return std::ssize(steps_) - 1;
  }

  /// Cuts the range until each byte of its encodings has a range of its own.
  void add_range(Ints& ways, int32_t first, int32_t last, int64_t next) {
    const auto cut_after = [&](int32_t middle) {
      add_range(ways, first, middle, next);
      add_range(ways, middle + 1, last, next);
    };
    for (const int32_t longest : {0x7F, 0x7FF, 0xFFFF}) {
      if (first <= longest && longest < last) return cut_after(longest);
    }
    for (const int32_t tail : {0x3F, 0xFFF, 0x3FFFF}) {
      if (last < 0x80 || (first | tail) == (last | tail)) break;
      if ((first & tail) != 0) return cut_after(first | tail);
      if ((last & tail) != tail) return cut_after((last & ~tail) - 1);
    }
    const std::vector<int> low = utf8(first);
    const std::vector<int> high = utf8(last);
    for (size_t i = low.size(); i-- > 0;) next = add(Step{Kind::characters, {next}, low[i], high[i]});
    ways.push_back(next);
  }

  int64_t add_repeat(const Pattern& pattern, int64_t exit) {
    int64_t next = exit;
    if (pattern.most == Pattern::unbounded) {
      next = add(Step{Kind::choice, {exit}});
      const int64_t again = add(pattern.parts[0], next);
      steps_[next].next.push_back(again);
    }
    for (int i = pattern.least; i < pattern.most; ++i)
      next = add(Step{Kind::choice, {add(pattern.parts[0], next), exit}});
    for (int i = 0; i < pattern.least; ++i) next = add(pattern.parts[0], next);
    return next;
  }

  int64_t add(const Pattern& pattern, int64_t next) {
    Ints ways;
    switch (pattern.kind) {
    case Kind::characters:
      for (const Pattern::Range& range : pattern.ranges) add_range(ways, range.first, range.last, next);
      return add(Step{Kind::choice, ways});
    case Kind::choice:
      for (const Pattern& part : pattern.parts) ways.push_back(add(part, next));
      return add(Step{Kind::choice, ways});
    case Kind::sequence:
      for (size_t i = pattern.parts.size(); i-- > 0;) next = add(pattern.parts[i], next);
      return next;
    case Kind::repeat: return add_repeat(pattern, next);
    default: return add(Step{pattern.kind, {next}});
    }
  }

  const std::string& source_;
  std::vector<Step> steps_{Step{Kind::choice}};
  int64_t start_;
};

bool is_word(int byte) { return Automaton::is_word(static_cast<char>(byte)); }

/// The bytes at which some step, or the test for a word, changes its answer.
std::set<int> first_bytes_of_columns(const Steps& steps) {
  std::set<int> firsts{0};
  for (const Step& step : steps.all()) {
    if (step.kind == Kind::characters) firsts.insert({step.first, (step.last + 1) % 256});
  }
  for (int byte = 1; byte < 256; ++byte) {
    if (is_word(byte) != is_word(byte - 1)) firsts.insert(byte);
  }
  return firsts;
}

} // namespace

std::vector<int> utf8(int32_t code_point) {
  if (code_point < 0x80) return {code_point};
  const int followers = code_point < 0x800 ? 1 : code_point < 0x10000 ? 2 : 3;
  std::vector<int> bytes{(0xFF80 >> followers & 0xFF) | code_point >> (6 * followers)};
  for (int i = followers - 1; i >= 0; --i) bytes.push_back(0x80 | (code_point >> (6 * i) & 0x3F));
  return bytes;
}

AutomatonTables compile_pattern(const std::string& source) {
  const Steps steps(source);
  const std::set<int> firsts = first_bytes_of_columns(steps);

  using State = std::pair<Ints, Automaton::Start>;
  std::vector<State> states{{{}, Automaton::at_beginning}};
  std::map<State, int64_t> numbers;
  const auto number_of = [&](const State& state) -> int64_t {
    if (state.first.empty()) return 0;
    if (states.size() >= most_states) steps.refuse();
    const auto [known, is_new] = numbers.try_emplace(state, std::ssize(states));
    if (is_new) states.push_back(state);
    return known->second;
  };
  for (const auto before : {Automaton::at_beginning, Automaton::after_word, Automaton::after_other})
    number_of({{steps.start()}, before});

  Ints moves;
  for (size_t number = 0; number < states.size(); ++number) { // NOLINT(modernize-loop-convert): it grows
    std::map<Automaton::Ending, std::set<int64_t>> closures;
    moves.push_back(0);
    for (const auto after : {Automaton::at_end, Automaton::before_word, Automaton::before_other}) {
      closures[after] = steps.closure(states[number].first, states[number].second, after);
      if (closures[after].contains(Steps::accept)) moves.back() |= after;
    }
    for (const int byte : firsts) {
      std::set<int64_t> next;
      for (const int64_t reached : closures[is_word(byte) ? Automaton::before_word : Automaton::before_other]) {
        const Step& step = steps.all()[reached];
        if (step.kind == Kind::characters && step.first <= byte && byte <= step.last) next.insert(step.next[0]);
      }
      moves.push_back(
          number_of({{next.begin(), next.end()}, is_word(byte) ? Automaton::after_word : Automaton::after_other}));
    }
  }

  Ints columns(256);
  for (int byte = 1; byte < 256; ++byte) columns[byte] = columns[byte - 1] + (firsts.contains(byte) ? 1 : 0);
  return {Tensor::of_integers(columns, DType::u8),
          Tensor::of_integers(moves, DType::u16).reshaped({std::ssize(states), std::ssize(firsts) + 1})};
}

} // namespace ingot::translator
