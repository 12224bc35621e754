#include "emit/ram_limit.hpp"

#include "target/target.hpp"
#include <algorithm>

namespace ingot::translator {
namespace {

/// The bytes of the workspace that are in use during a layer. Where buffers overlap, they count once.
int64_t bytes_in_use(const std::vector<BufferReport>& by_offset, size_t layer) {
  int64_t total = 0;
  int64_t covered = 0;
  for (const BufferReport& buffer : by_offset) {
    if (layer < buffer.first_layer || layer > buffer.last_layer) continue;
    total += std::max<int64_t>(buffer.offset + buffer.bytes - std::max(covered, buffer.offset), 0);
    covered = std::max(covered, buffer.offset + buffer.bytes);
  }
  return total;
}

std::string fullest_layers(const Report& report) {
  constexpr size_t most_listed = 5;
  std::vector<BufferReport> buffers = report.buffers;
  std::ranges::sort(buffers, {}, &BufferReport::offset);
  std::vector<std::pair<int64_t, size_t>> layers;
  for (size_t layer = 0; layer < report.layers.size(); ++layer)
    layers.emplace_back(bytes_in_use(buffers, layer), layer);
  std::ranges::stable_sort(layers, std::greater(), &std::pair<int64_t, size_t>::first);
  layers.resize(std::min(layers.size(), most_listed));

  std::string lines;
  for (const auto& [bytes, number] : layers) {
    const LayerReport& layer = report.layers[number];
    std::vector<std::string> nodes;
    for (const Origin& origin : layer.origins)
      nodes.push_back(quoted_name(origin.name.empty() ? origin.op : origin.name));
    lines += text("\n  {} bytes at layer {}: {}{}{}", bytes, number, layer.kernel,
                  layer.outputs.empty() ? "" : " to " + to_string(layer.outputs[0]),
                  nodes.empty() ? "" : ", from " + join(nodes));
  }
  return lines;
}

} // namespace

int64_t ram_bytes(const Generated& generated) {
  using Kind = CParameter::Kind;
  int64_t total = 0;
  for (const CParameter& parameter : generated.parameters) {
    const bool is_port = parameter.kind == Kind::input || parameter.kind == Kind::output;
    if (is_port ? !parameter.workspace_offset : parameter.kind == Kind::workspace || parameter.kind == Kind::state) {
      total += parameter.bytes;
    }
  }
  return total;
}

void check_ram_limit(const Generated& generated, const Options& options) {
  const int64_t needed = ram_bytes(generated);
  if (!options.max_ram || needed <= *options.max_ram) return;
  const Report& report = generated.report;
  fail("the model needs {} bytes of RAM, {} of them for the workspace, and --max-ram allows {}; {}. The workspace is "
       "fullest at:{}",
       needed, report.workspace_bytes, *options.max_ram,
       !target_of(options).minimizes_ram ? "try --optimize size" : "make these layers or the inputs smaller",
       fullest_layers(report));
}

} // namespace ingot::translator
