#include "quantize/output_error.hpp"

#include "quantize/use_def.hpp"
#include "run/data/ports.hpp"

namespace ingot::translator::quantizer {
namespace {

/// How many tensors are joined into this one, through nodes that only move values.
size_t joined_count(const Network& network, const UseDef& use_def, const std::string& name, int depth = 0) {
  constexpr int deepest = 12;
  const std::optional<int> writer = use_def.writer(name);
  if (!writer || depth == deepest) return 1;
  const NodeProto& node = network.nodes[*writer];
  if (is_one_of(node, {"Identity", "Cast", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Slice", "Gather",
                       "GatherElements", "GatherND"})) {
    return joined_count(network, use_def, node.input(0), depth + 1);
  }
  if (op_of(node) != "Concat") return 1;
  size_t most = node.input_size();
  for (const std::string& input : node.input()) most = std::max(most, joined_count(network, use_def, input, depth + 1));
  return most;
}

/// The largest magnitude in each slice along an axis. None if its extent varies.
std::vector<double> slice_peaks(const std::string& output, int64_t axis, std::span<const NamedTensors> expected) {
  std::vector<double> peaks(expected[0].at(output).sizes()[axis]);
  for (const NamedTensors& sample : expected) {
    const auto found = sample.find(output);
    if (found == sample.end() || found->second.sizes()[axis] != std::ssize(peaks)) return {};
    const Tensor& tensor = found->second;
    const int64_t stride = dense_strides(tensor.sizes())[axis];
    for (int64_t i = 0; i < tensor.count(); ++i) {
      double& peak = peaks[i / stride % std::ssize(peaks)];
      if (std::isfinite(tensor.real(i))) peak = std::max(peak, std::abs(tensor.real(i)));
    }
  }
  return peaks;
}

/// Cuts between slices where the peaks, in order of size, leave a gap.
std::vector<Part> split_along(const std::string& output, int64_t axis, const std::vector<double>& peaks, size_t most) {
  constexpr double least_gap = 6;
  Ints order = axis_range(0, std::ssize(peaks));
  std::ranges::sort(order, std::greater(), [&](int64_t slice) { return peaks[slice]; });
  std::vector<Part> parts;
  double previous = INFINITY;
  for (const int64_t slice : order) {
    const bool is_gap = peaks[slice] > 0 && previous > least_gap * peaks[slice];
    if (parts.empty() || (is_gap && parts.size() < most))
      parts.push_back({output, axis, std::vector<bool>(peaks.size())});
    parts.back().slices[slice] = true;
    previous = peaks[slice];
  }
  return parts;
}

/// The length of the rows of class scores, for a tensor with one long axis besides the batch. Otherwise zero.
int64_t class_count(const Tensor& tensor) {
  if (tensor.rank() == 0 || tensor.count() == 0) return 0;
  const int64_t row = tensor.rank() == 1 ? tensor.count() : tensor.count() / tensor.sizes()[0];
  return row > 1 && std::ranges::count(tensor.sizes(), row) > 0 ? row : 0;
}

int64_t top_class(const Tensor& scores, int64_t first, int64_t count) {
  return std::ranges::max(axis_range(first, first + count), {}, [&](int64_t i) { return scores.real(i); });
}

} // namespace

std::string Part::name() const {
  if (slices.empty()) return output;
  std::vector<std::string> runs;
  for (auto first = std::ranges::find(slices, true); first != slices.end();) {
    const auto last = std::find(first, slices.end(), false);
    runs.push_back(text("{}:{}", first - slices.begin(), last - slices.begin()));
    first = std::find(last, slices.end(), true);
  }
  constexpr size_t most_shown = 4;
  if (runs.size() > most_shown) {
    runs.resize(most_shown);
    runs.back() = "...";
  }
  std::vector<std::string> axes(axis, ":");
  axes.push_back(join(runs, " and "));
  return output + "[" + join(axes) + "]";
}

std::vector<Part> parts_of(const Network& network, const Options& options, const std::vector<std::string>& outputs,
                           std::span<const NamedTensors> expected) {
  const UseDef use_def(network, options);
  std::vector<Part> parts;
  for (const std::string& output : outputs) {
    std::vector<Part> finest{{output}};
    const size_t joined = joined_count(network, use_def, output);
    const auto first = expected[0].find(output);
    const bool may_split = joined > 1 && first != expected[0].end() && is_float(first->second.dtype());
    for (int64_t axis = may_split ? first->second.rank() : 0; axis-- > 0;) {
      std::vector<Part> split = split_along(output, axis, slice_peaks(output, axis, expected), joined);
      if (split.size() > finest.size()) finest = std::move(split);
    }
    parts.insert(parts.end(), finest.begin(), finest.end());
  }
  return parts;
}

void ErrorMeter::compare(const Part& part, const Tensor& expected, const Tensor* actual, Tally& tally) {
  if (actual != nullptr && actual->sizes() != expected.sizes()) actual = nullptr;
  Sums& sums = tally.samples.back();
  tally.counts = !is_float(expected.dtype());
  const int64_t stride = part.slices.empty() ? 0 : dense_strides(expected.sizes())[part.axis];
  for (int64_t i = 0; i < expected.count(); ++i) {
    if (stride > 0 && !part.slices[i / stride % std::ssize(part.slices)]) continue;
    if (tally.counts) {
      const bool is_text = expected.dtype() == DType::string;
      const bool is_right = actual != nullptr && (is_text ? actual->string(i) == expected.string(i)
                                                          : actual->integer(i) == expected.integer(i));
      sums = {sums.error + (is_right ? 0 : 1), sums.signal + 1};
      continue;
    }
    const double right = expected.real(i);
    const double given = actual != nullptr ? actual->real(i) : 0;
    if (std::isfinite(right)) sums.signal += right * right;
    if (given != right && !(std::isnan(given) && std::isnan(right))) sums.error += (given - right) * (given - right);
  }

  const int64_t classes = tally.counts || !part.slices.empty() ? 0 : class_count(expected);
  for (int64_t row = 0; classes > 0 && row < expected.count(); row += classes) {
    ++tally.rankings;
    if (actual != nullptr && top_class(*actual, row, classes) == top_class(expected, row, classes)) ++tally.agreements;
  }
}

void ErrorMeter::add(const NamedTensors& expected, const NamedTensors& actual) {
  for (size_t i = 0; i < parts_.size(); ++i) {
    tallies_[i].samples.emplace_back();
    for (const std::string& key : keys_of(parts_[i].output, expected)) {
      const auto found = actual.find(key);
      compare(parts_[i], expected.at(key), found != actual.end() ? &found->second : nullptr, tallies_[i]);
    }
  }
}

std::vector<OutputError> ErrorMeter::errors() const {
  constexpr double standard_errors = 2;
  // What an error counts as that is not finite, or is in an output of zeros.
  constexpr double largest_ratio = 1e6;
  std::vector<OutputError> errors;
  for (size_t i = 0; i < parts_.size(); ++i) {
    const Tally& tally = tallies_[i];
    Sums total;
    for (const Sums& sample : tally.samples) total = {total.error + sample.error, total.signal + sample.signal};
    const auto share_of_signal = [&](double sum) {
      return sum == 0 ? 0 : std::fmin(sum / total.signal, largest_ratio);
    };
    const double ratio = share_of_signal(total.error);
    double scatter = 0;
    for (const Sums& sample : tally.samples) scatter += std::pow(sample.error - ratio * sample.signal, 2);
    const auto count = double(tally.samples.size());
    const double bound =
        ratio + standard_errors * share_of_signal(std::sqrt(scatter * count / std::max(count - 1, 1.0)));

    errors.push_back(
        {parts_[i].name(), tally.counts ? ratio : std::sqrt(ratio), tally.counts ? bound : std::sqrt(bound)});
    if (tally.rankings > 0) errors.back().top1_agreement = double(tally.agreements) / double(tally.rankings);
  }
  return errors;
}

} // namespace ingot::translator::quantizer
