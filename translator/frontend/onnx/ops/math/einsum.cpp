// Einsum, as a chain of matrix products.
#include <algorithm>

#include "frontend/onnx/call.hpp"
#include "ops/dense/matmul.hpp"
#include "ops/reduction/reduce.hpp"

namespace ingot::translator {
namespace {

/// A tensor with one label for each axis. The axes of an ellipsis get the characters from 1 on, counted from its end.
struct Term {
  Value value;
  std::string labels;

  bool has(char label) const { return labels.find(label) != std::string::npos; }
  int64_t axis(char label) const { return static_cast<int64_t>(labels.find(label)); }
  Shape extents(const std::string& of) const {
    Shape shape;
    for (const char label : of) shape.push_back(value.dim(axis(label)));
    return shape;
  }
  Value ordered(const std::string& as) const {
    Ints order;
    for (const char label : as) order.push_back(axis(label));
    return transpose(value, order);
  }
};

bool is_letter(char label) { return (label >= 'a' && label <= 'z') || (label >= 'A' && label <= 'Z'); }

template <class Condition> std::string labels_where(const std::string& labels, Condition condition) {
  std::string kept;
  std::copy_if(labels.begin(), labels.end(), std::back_inserter(kept), condition);
  return kept;
}

std::string spell_out(std::string subscripts, int64_t ellipsis_axes) {
  const size_t at = subscripts.find("...");
  if (at != std::string::npos) subscripts.erase(at, 3);
  if (!std::all_of(subscripts.begin(), subscripts.end(), is_letter)) {
    fail("the subscripts {} hold something other than letters and one ellipsis", quoted_name(subscripts));
  }
  for (char label = 1; at != std::string::npos && label <= ellipsis_axes; ++label) subscripts.insert(at, 1, label);
  return subscripts;
}

Term take_diagonals(Term term) {
  for (int64_t axis = std::ssize(term.labels) - 1; axis > 0; --axis) {
    const int64_t first = term.axis(term.labels[axis]);
    if (first == axis) continue;
    const Dim extent = term.value.dim(first);
    require_equal(term.value.graph(), extent, term.value.dim(axis), "the two axes of a diagonal differ in length");
    Shape shape = term.value.shape();
    shape.erase(shape.begin() + axis);
    shape[first] = extent * extent;
    term.value = slice(reshape(move_axis(term.value, axis, first + 1), shape), first, 0, extent, extent + 1);
    term.labels.erase(axis, 1);
  }
  return term;
}

Term sum_all_but(const Term& term, const std::string& needed) {
  Ints axes;
  for (const char label : term.labels) {
    if (needed.find(label) == std::string::npos) axes.push_back(term.axis(label));
  }
  if (axes.empty()) return term;
  return {reduce(term.value, Fold::sum, axes, KeepDims::no),
          labels_where(term.labels, [&](char label) { return needed.find(label) != std::string::npos; })};
}

Term contract(Term a, Term b, const std::string& needed) {
  a = sum_all_but(a, needed + b.labels);
  b = sum_all_but(b, needed + a.labels);
  const auto is_needed = [&](char label) { return needed.find(label) != std::string::npos; };
  const std::string batch = labels_where(a.labels, [&](char label) { return b.has(label) && is_needed(label); });
  const std::string depth = labels_where(a.labels, [&](char label) { return b.has(label) && !is_needed(label); });
  const std::string rows = labels_where(a.labels, [&](char label) { return !b.has(label); });
  const std::string columns = labels_where(b.labels, [&](char label) { return !a.has(label); });

  const auto joined = [](Shape first, const Shape& second, const Shape& third) {
    first.insert(first.end(), second.begin(), second.end());
    first.insert(first.end(), third.begin(), third.end());
    return first;
  };
  const Shape summed = broadcast_shapes({a.extents(depth), b.extents(depth)});
  const Value left = expand(a.ordered(batch + rows + depth), joined(a.extents(batch), a.extents(rows), summed));
  const Value right = expand(b.ordered(batch + depth + columns), joined(b.extents(batch), summed, b.extents(columns)));
  const Value left_matrices =
      reshape(left, joined(a.extents(batch), {element_count(a.extents(rows))}, {element_count(summed)}));
  const Value right_matrices =
      reshape(right, joined(b.extents(batch), {element_count(summed)}, {element_count(b.extents(columns))}));
  const Value product = depth.empty() ? left_matrices * right_matrices : matmul(left_matrices, right_matrices);
  const Shape leading(product.shape().begin(), product.shape().end() - 2);
  return {reshape(product, joined(leading, a.extents(rows), b.extents(columns))), batch + rows + columns};
}

Value einsum(Call& c) {
  std::string equation = c.string("equation");
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  const std::string operands = equation.substr(0, arrow);
  if (static_cast<size_t>(std::count(operands.begin(), operands.end(), ',')) + 1 != c.input_count()) {
    fail("the equation {} does not have {} operands", quoted_name(equation), c.input_count());
  }

  std::vector<Term> terms;
  std::string all_labels;
  int64_t ellipsis_axes = 0;
  for (size_t i = 0, start = 0; i < c.input_count(); ++i) {
    const std::string subscripts = operands.substr(start, operands.find(',', start) - start);
    start += subscripts.size() + 1;
    const int64_t unnamed = c[i].rank() - std::count_if(subscripts.begin(), subscripts.end(), is_letter);
    const std::string labels = spell_out(subscripts, unnamed);
    if (std::ssize(labels) != c[i].rank()) {
      fail(Status::shape_mismatch, "the subscripts {} do not fit {}", quoted_name(subscripts), to_string(c[i].shape()));
    }
    ellipsis_axes = std::max(ellipsis_axes, unnamed);
    all_labels += labels;
    terms.push_back(take_diagonals({c[i], labels}));
  }

  const auto occurrences = [](const std::string& labels, char label) {
    return std::count(labels.begin(), labels.end(), label);
  };
  std::string single =
      labels_where(all_labels, [&](char label) { return is_letter(label) && occurrences(all_labels, label) == 1; });
  std::sort(single.begin(), single.end());
  const std::string output =
      spell_out(arrow == std::string::npos ? "..." + single : equation.substr(arrow + 2), ellipsis_axes);
  for (const char label : output) {
    if (occurrences(output, label) > 1 || occurrences(all_labels, label) == 0) {
      fail("the result of {} repeats a subscript, or has one that no operand has", quoted_name(equation));
    }
  }

  Term result = terms[0];
  for (size_t i = 1; i < terms.size(); ++i) {
    std::string needed = output;
    for (size_t later = i + 1; later < terms.size(); ++later) needed += terms[later].labels;
    result = contract(result, terms[i], needed);
  }
  return sum_all_but(result, output).ordered(output);
}

} // namespace

void add_einsum_ops(Operators& ops) { ops.add("Einsum", since(12), einsum); }

} // namespace ingot::translator
