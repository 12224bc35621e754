#include "ops/text/lookup.hpp"

#include <algorithm>
#include <cmath>

#include "ir/builder.hpp"
#include "ops/named_op.hpp"

namespace ingot::translator {
namespace {

struct Search {
  Value found;    ///< Positions among the sorted keys.
  Ints positions; ///< Where each of those stood at first.
};

/// The position of `key` in `sorted`, or its size.
template <class Keys, class Key> int64_t position_in(const Keys& sorted, const Key& key) {
  const auto found = std::lower_bound(sorted.begin(), sorted.end(), key);
  return found != sorted.end() && *found == key ? found - sorted.begin() : std::ssize(sorted);
}

/// Looks every run of tokens up in `columns`, and so does not depend on the tree that the kernel walks.
void evaluate_ngrams(Evaluation& e, const std::map<Ints, int64_t>& columns, int64_t max_skip) {
  size_t longest = 0;
  for (const auto& entry : columns) longest = std::max(longest, entry.first.size());
  const Tensor& tokens = e.inputs[0];
  const int64_t length = tokens.sizes()[1];
  for (int64_t first = 0; first < tokens.count(); ++first) {
    const int64_t row = first / length;
    const auto count = [&](const Ints& ngram) {
      if (const auto found = columns.find(ngram); found != columns.end() && found->second >= 0)
        e.outputs[0].elements<float>()[row * e.outputs[0].sizes()[1] + found->second] += 1;
    };
    count({tokens.integer(first)});
    for (int64_t skip = 0; skip <= std::min(max_skip, length); ++skip) {
      Ints ngram{tokens.integer(first)};
      for (int64_t next = first + skip + 1; next < (row + 1) * length && ngram.size() < longest; next += skip + 1) {
        ngram.push_back(tokens.integer(next));
        count(ngram);
      }
    }
  }
}

Search search_words(Value x, const Tensor& keys) {
  std::map<std::string_view, int64_t> sorted;
  for (int64_t i = 0; i < keys.count(); ++i) sorted.try_emplace(keys.string(i), i);
  Ints positions;
  std::vector<std::string> words;
  Ints letters;
  Ints starts{0};
  for (const auto& [word, position] : sorted) {
    positions.push_back(position);
    words.emplace_back(word);
    letters.insert(letters.end(), word.begin(), word.end());
    starts.push_back(std::ssize(letters));
  }
  letters.push_back(0); // Empty words need an address too.

  const auto evaluator = [words = std::move(words)](Evaluation& e) {
    for (int64_t i = 0; i < e.inputs[0].count(); ++i)
      e.outputs[0].set_integer(i, position_in(words, e.inputs[0].string(i)));
  };
  const Values inputs{x, x.graph().add_constant(Tensor::of_integers(letters, DType::u8)),
                      x.graph().add_constant(Tensor::of_integers(starts, DType::u32))};
  return {add_operation({"find_words", {{DType::i64, x.shape()}}, evaluator}, inputs)[0], positions};
}

template <class T> Search search_numbers(Value x, const Tensor& keys, DType dtype) {
  std::map<T, int64_t> sorted;
  std::optional<int64_t> first_nan;
  for (int64_t i = 0; i < keys.count(); ++i) {
    if (std::isnan(keys.real(i))) {
      first_nan = first_nan.value_or(i);
    } else {
      sorted.try_emplace(std::is_integral_v<T> ? static_cast<T>(keys.integer(i)) : static_cast<T>(keys.real(i)), i);
    }
  }
  Tensor table(dtype, {std::ssize(sorted)});
  Ints positions;
  for (const auto& [key, position] : sorted) {
    table.elements<T>()[positions.size()] = key;
    positions.push_back(position);
  }

  const auto evaluator = [](Evaluation& e) {
    for (int64_t i = 0; i < e.inputs[0].count(); ++i)
      e.outputs[0].set_integer(i, position_in(e.inputs[1].elements<T>(), e.inputs[0].elements<T>()[i]));
  };
  Value found = add_operation({"find_numbers", {{DType::i64, x.shape()}}, evaluator},
                              {cast(x, dtype), x.graph().add_constant(table)})[0];
  if (first_nan) {
    found = where(elementwise(MapOp::is_nan, {x}), static_cast<double>(table.count() + 1), found);
    positions.insert(positions.end(), {keys.count(), *first_nan});
  }
  return {found, positions};
}

} // namespace

Value look_up(Value x, const Tensor& keys, const Tensor& values) {
  if ((x.dtype() == DType::string) != (keys.dtype() == DType::string) || is_float(x.dtype()) != is_float(keys.dtype()))
    fail("the input is {}, but the keys are {}", to_string(x.dtype()), to_string(keys.dtype()));
  if (values.count() != keys.count() + 1) fail("there are {} keys, but {} values", keys.count(), values.count() - 1);

  Search search = x.dtype() == DType::string ? search_words(x, keys)
                  : x.dtype() == DType::f64  ? search_numbers<double>(x, keys, DType::f64)
                  : is_float(x.dtype())      ? search_numbers<float>(x, keys, DType::f32)
                                             : search_numbers<int64_t>(x, keys, DType::i64);
  search.positions.push_back(keys.count());
  Tensor sorted(values.dtype(), {std::ssize(search.positions)});
  for (int64_t i = 0; i < sorted.count(); ++i) sorted.copy_elements(i, values, search.positions[i]);
  if (sorted == Tensor::of_integers(axis_range(0, sorted.count()))) return search.found;
  return gather(x.graph().add_constant(sorted), search.found, 0);
}

Value count_ngrams(Value tokens, const std::vector<Ngram>& ngrams, int64_t alphabet, int64_t columns,
                   int64_t max_skip) {
  // Level by level, each edge has a later parent than those before it, and so the edges come out sorted.
  Ints edges;
  Ints counted_in;
  Ints reached(ngrams.size());
  for (size_t level = 0;; ++level) {
    std::map<int64_t, std::vector<size_t>> users;
    for (size_t i = 0; i < ngrams.size(); ++i) {
      if (level < ngrams[i].tokens.size()) users[reached[i] * alphabet + ngrams[i].tokens[level]].push_back(i);
    }
    if (users.empty()) break;
    for (const auto& [edge, members] : users) {
      edges.push_back(edge);
      counted_in.push_back(-1);
      for (const size_t i : members) {
        reached[i] = std::ssize(edges);
        if (level + 1 == ngrams[i].tokens.size()) counted_in.back() = ngrams[i].column;
      }
    }
  }

  std::map<Ints, int64_t> column_of;
  for (const Ngram& ngram : ngrams) column_of[ngram.tokens] = ngram.column;
  const auto evaluator = [column_of = std::move(column_of), max_skip](Evaluation& e) {
    evaluate_ngrams(e, column_of, max_skip);
  };
  Graph& graph = tokens.graph();
  return add_operation({"count_ngrams",
                        {{DType::f32, {tokens.dim(0), columns}}},
                        evaluator,
                        {{"alphabet", alphabet}, {"max_skip", max_skip}}},
                       {tokens, graph.add_constant(Tensor::of_integers(edges)),
                        graph.add_constant(Tensor::of_integers(counted_in, DType::i32))})[0];
}

} // namespace ingot::translator
