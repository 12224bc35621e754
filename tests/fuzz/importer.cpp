// libFuzzer: any bytes are translated, or refused with an Error.
#include <random>

#include <onnx/onnx_pb.h>

#include "frontend/onnx/call.hpp"
#include "translate.hpp"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t capacity);

namespace {

namespace pb = google::protobuf;
using namespace ingot::translator;

/// Changes one field of a model. Most changes to its bytes would only stop it from parsing.
class Mutator {
public:
  Mutator(onnx::ModelProto& model, unsigned seed) : random_(seed) { collect(model); }

  void mutate() {
    if (fields_.empty()) return;
    const auto [message, field] = pick(fields_);
    const pb::Reflection& access = *message->GetReflection();
    const int size = field->is_repeated() ? access.FieldSize(*message, field) : 0;
    const int index = field->is_repeated() ? below(size) : -1;
    if (below(8) == 0)
      return field->is_repeated() ? access.RemoveLast(message, field) : access.ClearField(message, field);
    if (size > 1 && below(8) == 0) return access.SwapElements(message, field, index, below(size));
    const bool appends = field->is_repeated() && below(3) == 0;

    const auto change = [&](auto set, auto set_repeated, auto add, auto value) {
      if (appends) return (access.*add)(message, field, value);
      return field->is_repeated() ? (access.*set_repeated)(message, field, index, value)
                                  : (access.*set)(message, field, value);
    };
    using R = pb::Reflection;
    switch (field->cpp_type()) {
    case pb::FieldDescriptor::CPPTYPE_INT64: return change(&R::SetInt64, &R::SetRepeatedInt64, &R::AddInt64, number());
    case pb::FieldDescriptor::CPPTYPE_INT32: return change(&R::SetInt32, &R::SetRepeatedInt32, &R::AddInt32, below(28));
    case pb::FieldDescriptor::CPPTYPE_FLOAT:
      return change(&R::SetFloat, &R::SetRepeatedFloat, &R::AddFloat,
                    static_cast<float>(number()) / static_cast<float>(below(4)));
    case pb::FieldDescriptor::CPPTYPE_STRING: {
      const std::string word = field->name() == "op_type" ? operator_name() : pick(words_);
      if (appends) return access.AddString(message, field, word);
      return field->is_repeated() ? access.SetRepeatedString(message, field, index, word)
                                  : access.SetString(message, field, word);
    }
    case pb::FieldDescriptor::CPPTYPE_MESSAGE:
      if (field->is_repeated())
        access.AddMessage(message, field)->CopyFrom(access.GetRepeatedMessage(*message, field, index));
      return;
    default: return;
    }
  }

private:
  int below(size_t limit) { return static_cast<int>(random_() % limit); }
  template <class T> const T& pick(const std::vector<T>& items) { return items[below(items.size())]; }

  int64_t number() {
    static const Ints extremes{INT64_MIN, INT64_MAX, INT32_MIN, INT32_MAX, int64_t{1} << 32, int64_t{1} << 62};
    return below(10) == 0 ? pick(extremes) : below(below(2) == 0 ? 8 : 30) - 3;
  }

  std::string operator_name() {
    const Operators::Table& table = Operators::all().table();
    return std::next(table.begin(), below(table.size()))->first.second;
  }

  void collect(pb::Message& message) {
    const pb::Reflection& access = *message.GetReflection();
    std::vector<const pb::FieldDescriptor*> present;
    access.ListFields(message, &present);
    for (const pb::FieldDescriptor* field : present) {
      fields_.emplace_back(&message, field);
      const bool repeated = field->is_repeated();
      for (int i = 0; i < (repeated ? access.FieldSize(message, field) : 1); ++i) {
        if (field->cpp_type() == pb::FieldDescriptor::CPPTYPE_MESSAGE) {
          collect(repeated ? *access.MutableRepeatedMessage(&message, field, i)
                           : *access.MutableMessage(&message, field));
        } else if (field->type() == pb::FieldDescriptor::TYPE_STRING) {
          words_.push_back(repeated ? access.GetRepeatedString(message, field, i) : access.GetString(message, field));
        }
      }
    }
  }

  std::minstd_rand random_;
  std::vector<std::pair<pb::Message*, const pb::FieldDescriptor*>> fields_;
  std::vector<std::string> words_{""};
};

} // namespace

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t capacity, unsigned seed) {
  onnx::ModelProto model;
  if (seed % 4 == 0 || !model.ParseFromArray(data, static_cast<int>(size)))
    return LLVMFuzzerMutate(data, size, capacity);
  Mutator(model, seed).mutate();
  return model.SerializeToArray(data, static_cast<int>(capacity)) ? model.ByteSizeLong() : size;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto model = std::make_shared<onnx::ModelProto>();
  if (!model->ParseFromArray(data, static_cast<int>(size))) return -1;
  try {
    translate({model, {}}, {.goal = size % 4 == 0 ? Goal::size : Goal::speed, .c_api = true});
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
