// The operators on strings, and the counting of n-grams.
#include "ops/text/text.hpp"

#include <algorithm>

#include "frontend/onnx/ops/ml/keys.hpp"
#include "ir/limits.hpp"
#include "ops/indexing/selection.hpp"
#include "ops/text/lookup.hpp"

namespace ingot::translator {
namespace {

/// Drops the stop words from a vector. If no word is left, there is one empty string.
Value without_stop_words(const Call& c, Value words, const std::vector<std::string>& stop_words, bool heeds_case) {
  const auto comparable = [&](Value x) { return heeds_case ? x : to_lower_case(x); };
  Keys keys(stop_words);
  keys.held = *comparable(c.constant(keys.held)).constant();
  Ints is_kept(keys.count);
  is_kept.push_back(1);
  const Value kept = look_up(comparable(words), keys, Tensor::of_integers(is_kept, DType::boolean));

  const int64_t most = words.dim(0).upper();
  const Counted positions = nonzero(kept, most);
  const Dim count = measure(positions.count, 0, most, "words");
  const Value left = gather(words, slice(positions.buffer, 0, 0, count), 0);
  return slice(concat({left, c.constant(Tensor::of_strings({""}))}, 0), 0, 0, max(count, 1));
}

/// Turkish and its relatives pair the letters I and i otherwise than all other locales do.
bool has_dotless_i(const std::string& locale) {
  const std::string language = locale.substr(0, locale.find_first_of("_-."));
  return language == "tr" || language == "az" || language == "crh";
}

Value string_normalizer(const Call& c) {
  Value words = c[0];
  if (words.rank() != 1 && (words.rank() != 2 || words.dim(0) != 1))
    fail("the input must be a vector or a single row, not {}", to_string(words.type()));
  const std::vector<std::string> stop_words = c.strings("stopwords", std::vector<std::string>{});
  const bool heeds_case = c.flag("is_case_sensitive");
  const std::string change = c.choice("case_change_action", {"NONE", "LOWER", "UPPER"});
  const std::string locale = c.string("locale", "");
  if (has_dotless_i(locale) && (change != "NONE" || (!heeds_case && !stop_words.empty())))
    fail("the letter case of the locale {} is not supported; start after this node with --input", quoted_name(locale));

  if (!stop_words.empty())
    words = with_rank(without_stop_words(c, reshape(words, {words.dim(-1)}), stop_words, heeds_case), words.rank());
  return change == "LOWER" ? to_lower_case(words) : change == "UPPER" ? to_upper_case(words) : words;
}

Values string_split(const Call& c) {
  const int64_t most_cuts = c.integer("maxsplit", -1);
  const Pieces pieces =
      split_strings(c[0], c.string("delimiter", ""), most_cuts >= 0 ? std::optional(most_cuts) : std::nullopt);
  return {pieces.strings, pieces.counts};
}

Value tokenizer(const Call& c) {
  Tokenizing how{.pattern = c.string("tokenexp", ""),
                 .least_characters = c.integer("mincharnum"),
                 .marks = c.flag("mark"),
                 .filler = c.string("pad_value")};
  if (how.pattern.empty()) {
    const std::vector<std::string> separators = c.strings("separators");
    how.between = separators != std::vector<std::string>{""};
    how.pattern = how.between ? "(" + join(separators, ")|(") + ")" : "(?s).";
  }
  return find_tokens(c[0], how).strings;
}

/// Equal tokens get the position of the first, and those that no input can hold get -1.
Ints token_numbers(const Call& c, const Keys& pool) {
  const Ints firsts = position_among(c.constant(pool.held), pool).constant()->integers();
  Ints numbers(pool.count, -1);
  for (size_t i = 0; i < firsts.size(); ++i) numbers[pool.positions[i]] = firsts[i];
  return numbers;
}

/// The n-grams that can occur and are of the wanted lengths, over the numbers that `pool` gives the tokens.
std::vector<Ngram> read_ngrams(const Call& c, const Ints& pool) {
  Ints starts = c.integers("ngram_counts");
  starts.push_back(std::ssize(pool));
  if (starts[0] < 0 || !std::is_sorted(starts.begin(), starts.end())) fail("'ngram_counts' does not fit the pool");
  const Ints columns = c.integers("ngram_indexes");
  const int64_t shortest = c.integer("min_gram_length");
  const int64_t longest = c.integer("max_gram_length");

  std::vector<Ngram> ngrams;
  auto column = columns.begin();
  for (int64_t length = 1; length < std::ssize(starts); ++length) {
    for (int64_t first = starts[length - 1]; first + length <= starts[length]; first += length, ++column) {
      if (column == columns.end() || *column < 0) fail("'ngram_indexes' lacks a column for some n-gram of the pool");
      const Ints tokens(pool.begin() + first, pool.begin() + first + length);
      if (length >= shortest && length <= longest && std::ranges::min(tokens) >= 0) ngrams.push_back({tokens, *column});
    }
  }
  return ngrams;
}

/// The node has a weight for each n-gram of its pool, or none at all.
Tensor column_weights(const std::vector<double>& weights, const Ints& indexes, int64_t columns) {
  if (!weights.empty() && weights.size() != indexes.size())
    fail("there are {} weights for {} n-grams", weights.size(), indexes.size());
  std::vector<double> of_columns(columns, 1);
  std::vector<bool> is_set(columns);
  for (size_t i = 0; i < weights.size(); ++i) {
    const int64_t column = indexes[i];
    if (column < 0) fail("'ngram_indexes' has the column {}", column);
    if (is_set[column] && of_columns[column] != weights[i])
      fail("n-grams of different weights share the column {}, which is not supported", column);
    of_columns[column] = weights[i];
    is_set[column] = true;
  }
  return Tensor::of_reals(of_columns);
}

Value tf_idf_vectorizer(const Call& c) {
  if (c[0].rank() > 2) fail("the input must be a vector or a matrix, not {}", to_string(c[0].type()));
  const Keys pool = read_keys(c, "pool");
  const Ints indexes = c.integers("ngram_indexes");
  const int64_t last_column = indexes.empty() ? -1 : std::ranges::max(indexes);
  if (last_column >= limits::table_entries)
    fail("'ngram_indexes' has the column {}, and the limit is {}", last_column, limits::table_entries);
  const int64_t columns = last_column + 1;
  Value counts = count_ngrams(position_among(with_rank(c[0], 2), pool), read_ngrams(c, token_numbers(c, pool)),
                              pool.count + 1, columns, std::max<int64_t>(c.integer("max_skip_count"), 0));
  if (c[0].rank() < 2) counts = squeeze(counts, {0});

  const std::string mode = c.choice("mode", {"TF", "IDF", "TFIDF"});
  const std::vector<double> weights = c.reals("weights", std::vector<double>{});
  if (mode == "TF") return counts;
  return (mode == "IDF" ? minimum(counts, 1) : counts) * c.constant(column_weights(weights, indexes, columns));
}

} // namespace

void add_text_ops(Operators& ops) {
  ops.add("StringConcat", since(20), [](Call& c) { return join_strings(c[0], c[1]); });
  ops.add("StringSplit", since(20), string_split);
  ops.add("StringNormalizer", since(10), string_normalizer);
  ops.add("RegexFullMatch", since(20), [](Call& c) { return match_whole(c[0], c.string("pattern")); });
  ops.add("Tokenizer", microsoft(), tokenizer);
  ops.add("TfIdfVectorizer", since(9), tf_idf_vectorizer);
}

} // namespace ingot::translator
