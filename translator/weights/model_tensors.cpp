#include "weights/model_tensors.hpp"

#include <algorithm>
#include <unordered_map>

#include "frontend/onnx/file/proto.hpp"
#include "ingot/api/xxh64.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

namespace ingot::translator {
namespace {

/// Where a model keeps one of its tensors: one of the two is set.
struct Slot {
  std::string name;
  const onnx::TensorProto* tensor = nullptr;
  const onnx::AttributeProto* list = nullptr;
};

/// Lists the slots of a model, and describes the rest of it. Weight files hold a hash of that description, so it must
/// stay the same in all releases.
class Survey {
public:
  explicit Survey(const onnx::ModelProto& model) {
    std::map<std::string, int64_t> opsets;
    for (const auto& opset : model.opset_import()) opsets[canonical_domain(opset.domain())] = opset.version();
    for (const auto& [domain, version] : opsets) description += text("{} {};", domain, version);
    visit(model.graph());
    for (const onnx::FunctionProto& function : model.functions()) visit(function);
  }

  std::vector<Slot> slots;
  std::string description;

private:
  struct Name {
    std::optional<size_t> number{};
    std::vector<Slot> slots{};
  };

  /// Values are numbered as they are first mentioned.
  void mention(const std::string& name) {
    const auto scope =
        std::find_if(scopes_.rbegin(), scopes_.rend(), [&](auto& names) { return names.contains(name); });
    Name& known = (scope != scopes_.rend() ? *scope : scopes_.back())[name];
    if (!known.number) {
      known.number = name.empty() ? 0 : ++count_;
      for (const Slot& slot : known.slots) add(slot);
    }
    description += text("{} ", *known.number);
  }

  void add(const Slot& slot) {
    slots.push_back(slot);
    description += "tensor ";
  }

  static std::vector<Slot> slots_of(const std::string& name, const onnx::SparseTensorProto& sparse) {
    return {{name, &sparse.values()}, {name + ".indices", &sparse.indices()}};
  }

  void visit(const onnx::GraphProto& graph) {
    auto& names = scopes_.emplace_back();
    for (const auto& tensor : graph.initializer()) names[tensor.name()].slots = {{tensor.name(), &tensor}};
    for (const auto& sparse : graph.sparse_initializer())
      names[sparse.values().name()].slots = slots_of(sparse.values().name(), sparse);
    for (const auto& input : graph.input()) {
      if (names.try_emplace(input.name()).second) mention(input.name());
    }
    for (const onnx::NodeProto& node : graph.node()) visit(node);
    for (const auto& output : graph.output()) mention(output.name());
    scopes_.pop_back();
  }

  void visit(const onnx::FunctionProto& function) {
    scopes_.emplace_back();
    description += text("\nfunction {} {} ", function.domain(), function.name());
    for (const std::string& input : function.input()) mention(input);
    for (const auto& attribute : function.attribute_proto()) visit(attribute, function.name(), false);
    for (const onnx::NodeProto& node : function.node()) visit(node);
    for (const std::string& output : function.output()) mention(output);
    scopes_.pop_back();
  }

  void visit(const onnx::NodeProto& node) {
    description += text("\n{} {} ", canonical_domain(node.domain()), node.op_type());
    for (const std::string& input : node.input()) mention(input);
    description += "to ";
    for (const std::string& output : node.output()) mention(output);
    std::map<std::string_view, const onnx::AttributeProto*> by_name;
    for (const auto& attribute : node.attribute()) by_name[attribute.name()] = &attribute;
    const std::string& owner = node.output().empty() ? node.name() : node.output(0);
    for (const auto& [name, attribute] : by_name) visit(*attribute, owner, node.domain() == "ai.onnx.ml");
  }

  void visit(const onnx::AttributeProto& attribute, const std::string& owner, bool integers_are_trained) {
    const std::string name = owner + "." + attribute.name();
    description += text("{:?} {:?} {} {} {:?} ", attribute.name(), attribute.ref_attr_name(), attribute.f(),
                        attribute.i(), attribute.s());
    if (attribute.has_t()) add({name, &attribute.t()});
    if (attribute.has_sparse_tensor()) {
      for (const Slot& slot : slots_of(name, attribute.sparse_tensor())) add(slot);
    }
    if (attribute.has_g()) visit(attribute.g());
    for (const std::string& word : attribute.strings()) description += text("{:?} ", word);
    if (!attribute.floats().empty() || (integers_are_trained && !attribute.ints().empty())) {
      add({.name = name, .list = &attribute});
    } else {
      for (const int64_t number : attribute.ints()) description += text("{} ", number);
    }
  }

  std::vector<std::unordered_map<std::string, Name>> scopes_;
  size_t count_ = 0;
};

Tensor values_of(const onnx::AttributeProto& list) {
  if (list.floats().empty()) return Tensor::of_integers({list.ints().begin(), list.ints().end()});
  return Tensor::of_reals({list.floats().begin(), list.floats().end()});
}

void store_values(onnx::AttributeProto& list, const Tensor& values) {
  list.clear_floats();
  list.clear_ints();
  for (int64_t i = 0; i < values.count(); ++i) {
    if (is_float(values.dtype())) {
      list.add_floats(static_cast<float>(values.real(i)));
    } else {
      list.add_ints(values.integer(i));
    }
  }
}

/// Gives the tensors that were stored.
std::vector<onnx::TensorProto*> store_all(onnx::ModelProto& model, const std::vector<ModelTensor>& tensors) {
  const std::vector<Slot> slots = Survey(model).slots;
  if (slots.size() != tensors.size()) fail("{} tensors cannot replace the model's {}", tensors.size(), slots.size());
  std::vector<onnx::TensorProto*> stored;
  for (size_t i = 0; i < slots.size(); ++i) {
    if (slots[i].list != nullptr) {
      store_values(const_cast<onnx::AttributeProto&>(*slots[i].list), tensors[i].values);
    } else {
      translator::store_values(*stored.emplace_back(const_cast<onnx::TensorProto*>(slots[i].tensor)),
                               tensors[i].values);
    }
  }
  return stored;
}

/// As ONNX stores them, with several narrow elements in a byte.
std::string raw_data_of(const Tensor& values) {
  const auto* const bytes = reinterpret_cast<const char*>(values.bytes());
  const int64_t bits = bit_size(values.dtype());
  if (bits >= 8) return {bytes, static_cast<size_t>(values.byte_count())};
  std::string packed((values.count() * bits + 7) / 8, 0);
  for (int64_t i = 0; i < values.count(); ++i) {
    char& byte = packed[i * bits / 8];
    byte = static_cast<char>(byte | (bytes[i] & ((1 << bits) - 1)) << (i * bits % 8));
  }
  return packed;
}

} // namespace

ModelTensors model_tensors(const Source& source) {
  const Survey survey(*source.proto);
  ModelTensors model{ingot::detail::Xxh64::of(survey.description.data(), survey.description.size()), {}};
  for (const Slot& slot : survey.slots)
    model.tensors.push_back({slot.name, slot.list ? values_of(*slot.list) : to_tensor(*slot.tensor, source.path)});
  return model;
}

Source with_tensors(const Source& source, const std::vector<ModelTensor>& tensors) {
  auto model = std::make_shared<onnx::ModelProto>(*source.proto);
  store_all(*model, tensors);
  return {std::move(model), source.path, source.ports};
}

void save_with_tensors(const Source& source, const std::vector<ModelTensor>& tensors,
                       const std::filesystem::path& path) {
  constexpr size_t most_inner_bytes = 1024; // A protobuf message cannot pass 2 GB.
  const std::string location = path.filename().string() + ".data";
  onnx::ModelProto model = *source.proto;
  std::string data;
  for (onnx::TensorProto* tensor : store_all(model, tensors)) {
    if (tensor->raw_data().size() <= most_inner_bytes) continue;
    for (const auto& [key, value] : {std::pair{"location", location}, {"offset", std::to_string(data.size())}}) {
      auto& entry = *tensor->add_external_data();
      entry.set_key(key);
      entry.set_value(value);
    }
    tensor->set_data_location(onnx::TensorProto::EXTERNAL);
    data += tensor->raw_data();
    tensor->clear_raw_data();
  }
  write_file(path.parent_path() / location, data);
  write_file(path, model.SerializeAsString());
}

void store_values(onnx::TensorProto& proto, const Tensor& values) {
  const std::string name = proto.name();
  proto.Clear();
  if (!name.empty()) proto.set_name(name);
  proto.set_data_type(static_cast<int32_t>(values.dtype()));
  for (const int64_t size : values.sizes()) proto.add_dims(size);
  if (values.dtype() != DType::string) return proto.set_raw_data(raw_data_of(values));
  for (int64_t i = 0; i < values.count(); ++i) proto.add_string_data(std::string(values.string(i)));
}

} // namespace ingot::translator
