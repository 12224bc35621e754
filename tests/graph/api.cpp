// What random expressions do not reach: index arrays, functions, models, opsets and mistakes.
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <xtensor/containers/xarray.hpp>
#include <xtensor/containers/xtensor.hpp>

#include "support/files.hpp"
#include "support/four_ways.hpp"

using namespace ingot::graph;
using Catch::Matchers::ContainsSubstring;
using ingot::translator::TemporaryFolder;
using test::check_all_ways;
using test::complaint;

namespace {

using Floats = xt::xarray<float>;
using Longs = xt::xarray<int64_t>;

Floats counting(const std::vector<size_t>& shape) {
  Floats values = Floats::from_shape(shape);
  std::iota(values.begin(), values.end(), 0.0F);
  return values;
}

Floats shaped(Floats values, const std::vector<int>& shape) { return values.reshape(shape); }

Model parsed(const std::string& text) {
  const TemporaryFolder folder;
  ingot::translator::write_file(folder.path() / "model.onnxtxt", text);
  return load(folder.path() / "model.onnxtxt");
}

size_t occurrences(const std::string& text, const std::string& word) {
  size_t count = 0;
  for (size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) ++count;
  return count;
}

} // namespace

TEST_CASE("index arrays and masks follow NumPy") {
  const Var x = input<float>("x", {"n", 3, 4});
  const Var rows = input<int32_t>("rows", {2});
  const Var corner = x(ellipsis, 0);
  Var assigned = x[0];
  assigned(slice({}, {}, 2), Longs{3, 0}) = Floats{-1, -2};
  assigned(1, slice(1)) += 10;
  assigned[assigned == 17] = constant(Floats{99});
  Var doubled = corner;
  doubled[corner > 10] *= 2;
  doubled(0) = doubled(1);

  check_all_ways({{x(1, rows, slice(2)), Floats{{22, 23}, {14, 15}}},
                  {x(slice(), rows, Longs{1, -1}), Floats{{9, 3}, {21, 15}}},
                  {x(constant(Longs{1, 0})(slice(), newaxis), slice(0, 1), rows), shaped({14, 12, 2, 0}, {2, 2, 1})},
                  {x(0, slice(), rows), Floats{{2, 6, 10}, {0, 4, 8}}},
                  {x(0, xt::xarray<bool>{true, false, true}), Floats{{0, 1, 2, 3}, {8, 9, 10, 11}}},
                  {x[corner > 12], Floats{{16, 17, 18, 19}, {20, 21, 22, 23}}},
                  {corner(slice(), corner[0] > 0), Floats{{4, 8}, {16, 20}}},
                  {x(newaxis, ellipsis, -1, newaxis)(0, 0), shaped({3, 7, 11}, {3, 1})},
                  {corner[0][slice(-9, {}, -1)], std::vector<float>{}},
                  {assigned, Floats{{-2, 1, 2, -1}, {4, 15, 16, 99}, {-2, 9, 10, -1}}},
                  {doubled, Floats{{24, 32, 40}, {24, 32, 40}}}},
                 {{"x", counting({2, 3, 4})}, {"rows", std::vector<int32_t>{2, 0}}}, {.compiled = true});
}

TEST_CASE("xtensor's arrays and expressions mix with Vars, and come back") {
  const Floats a{{1, 2}, {3, 4}};
  const xt::xtensor<float, 2, xt::layout_type::column_major> by_columns = a;
  Var x = constant(by_columns);
  CHECK((a + x * a).evaluate<Floats>() == Floats{{2, 6}, {12, 20}});
  CHECK((x(0) - (a + a)).evaluate<std::remove_const_t<decltype(by_columns)>>() == Floats{{-1, -2}, {-5, -6}});
  CHECK(where(x == a, maximum(a, x(1)), 0).sum().evaluate<Floats>()() == 14);
  CHECK(stack({x.any(0), (x > 2).all(1)}).evaluate<xt::xarray<bool>>() ==
        xt::xarray<bool>{{true, true}, {false, true}});
  CHECK((constant(int64_t{1}) + INT64_MAX / 2).evaluate<Longs>()() == INT64_MAX / 2 + 1);
  CHECK_THAT(complaint([&] { x.evaluate<Longs>(); }), ContainsSubstring("holds float32, not int64"));
  CHECK_THAT(complaint([&] { x.evaluate<xt::xtensor<float, 1>>(); }), ContainsSubstring("has 2 axes, not 1"));
}

TEST_CASE("symbolic dimensions keep their names") {
  const Var x = input<float>("x", {"batch", "time", 6});
  CHECK(x.transpose({1, 0, 2}).sum(-1, keepdims).shape() == Shape{"time", "batch", 1});
  CHECK(x.flatten().reshape({"batch", "time", 2, 3}).shape() == Shape{"batch", "time", 2, 3});
  CHECK(x.set({slice(), 0}, 1).type() == x.type());
  CHECK(x[x > 0].shape() == Shape(1));
  check_all_ways({{x.sum({1, 2}).reshape({1, "batch"}), Floats{{15, 51}}}, {shape(x), Longs{2, 1, 6}}},
                 {{"x", counting({2, 1, 6})}});
}

TEST_CASE("any operator can be called by name") {
  const Var x = input<float>("x", {2, 2});
  const Vars best = op("TopK", {x, constant(Longs{1})}, {{"axis", 0}, {"largest", false}}, 2);
  const Var trips = constant(int64_t{3});
  const Var scale = x.max();
  const Subgraph body({trips.type(), {ElementType::boolean, {}}, x.type()}, [&](const Vars& v) {
    return Vars{v[1], v[2] * scale, v[0]};
  });
  const Vars looped = op("Loop", {trips, {}, x}, {{"body", body}}, 2);
  const Var branched = op(
      "If", {scale > 5},
      {{"then_branch", Subgraph([&] { return Vars{x}; })}, {"else_branch", Subgraph([&] { return Vars{x + scale}; })}});
  const Var listed = op("SequenceAt", {op("SplitToSequence", {x}), constant(int64_t{1})});

  check_all_ways({{best[0], Floats{{0, 1}}},
                  {best[1], Longs{{0, 0}}},
                  {op("Clip", {x, {}, constant(2.0F)}), Floats{{0, 1}, {2, 2}}},
                  {op({"ReduceMax", 13}, {x}, {{"axes", {1}}}), shaped({1, 3}, {2, 1})},
                  {op("com.microsoft.FusedMatMul", {x, x}, {{"alpha", 0.5}}), Floats{{1, 1.5}, {3, 5.5}}},
                  {op("ai.onnx.ml.Scaler", {x}, {{"offset", {1.0}}, {"scale", {2.0}}}), Floats{{-2, 0}, {2, 4}}},
                  {looped[0].reshape({2, 2}), Floats{{0, 27}, {54, 81}}},
                  {looped[1], Longs{0, 1, 2}},
                  {branched, Floats{{3, 4}, {5, 6}}},
                  {listed, Floats{{2, 3}}}},
                 {{"x", counting({2, 2})}});
  CHECK(typed_op("com.example.Mystery", {x}, {}, {{ElementType::int8, {"k"}}})[0].shape() == Shape{"k"});
}

TEST_CASE("functions are saved once for each different body, or inlined") {
  const Var x = input<float>("x", {3});
  const Var offset = x.sum();
  const auto twice = function("Twice", [](const Var& a) { return a * 2; });
  const auto both = function("Both", [&](const Var& a, const Var& b) { return Vars{twice(a) + offset, b}; });
  const Vars pair = both(twice(x), x);
  const std::vector<test::Expectation> expectations{
      {pair[0], Floats{3, 7, 11}}, {pair[1], Floats{0, 1, 2}}, {twice(x.astype<int64_t>()), Longs{0, 2, 4}}};
  check_all_ways(expectations, {{"x", counting({3})}});
  check_all_ways(expectations, {{"x", counting({3})}}, {.saving = {.inline_functions = true}});

  const std::string saved = to_onnx({{"y", twice(twice(x))}}).serialize();
  CHECK(occurrences(saved, "ingot.functions") > 0);
  CHECK(occurrences(saved, "Twice_2") + occurrences(saved, "\"\x03Mul") == 1);
  CHECK(occurrences(to_onnx({{"y", twice(x)}}, {.inline_functions = true}).serialize(), "ingot.functions") == 0);
}

TEST_CASE("a model is called like a function, whatever its opset") {
  // In opset 11, Softmax joins all axes from the given one on, and ReduceSum has its axes in an attribute.
  const Model old = parsed(R"(<ir_version: 6, opset_import: ["" : 11]>
      g (float[n, 2, 2] x) => (float[n, 2, 2] y, float[n, 2] total) <float[2] weights = {0, 0}> {
        z = Mul(x, weights)
        y = Softmax<axis = 1>(z)
        total = ReduceSum<axes = [2], keepdims = 0>(x)
      })");
  const Model recent = parsed(R"(<ir_version: 11, opset_import: ["" : 23, "local" : 1]>
      g (float[n, 2] x) => (float[n, 2] y) { y = local.Flip(x) }
      <domain: "local", opset_import: ["" : 23]> Flip (x) => (y) { y = Neg(x) })");
  const Var x = input<float>("x", {"batch", 2, 2});
  const Vars first = old.call({x});
  const Var flipped = recent(old.call({x + 1})[1]);
  CHECK(flipped.shape() == Shape{"batch", 2});
  for (const std::optional<int> opset : {std::optional<int>(), {17}}) {
    check_all_ways({{first[0], Floats{{{0.25, 0.25}, {0.25, 0.25}}}}, {flipped.max(1), Floats{-3}}},
                   {{"x", counting({1, 2, 2})}}, {.saving = {.opset = opset}});
  }
  CHECK(old.evaluate({{"x", counting({1, 2, 2})}})[1].as<Floats>() == Floats{{1, 5}});
  CHECK_THAT(complaint([&] { old(x); }), ContainsSubstring("has 2 outputs"));
  CHECK_THAT(complaint([&] { recent(x); }), ContainsSubstring("its input 'x' is float32[?, 2]"));
  CHECK_THAT(complaint([&] { recent(x, x); }), ContainsSubstring("takes 1 inputs"));
}

TEST_CASE("an image is normalised in the pass that converts it to floats") {
  const Var planes = input<float>("planes", {"batch", 3, 16, 16});
  const Model network = to_onnx({{"y", relu(op("Conv", {planes, constant(counting({16, 3, 3, 3}))})).mean({2, 3})}});
  const Var image = input<uint8_t>("image", {"batch", 16, 16, 3});
  const Var normal = (image.astype<float>() / 255 - Floats{0.485, 0.456, 0.406}) / Floats{0.229, 0.224, 0.225};

  const TemporaryFolder folder;
  const auto kernels = [&](const Var& pixels) {
    const Model pipeline = to_onnx({{"y", network(pixels.transpose({0, 3, 1, 2}))}});
    return compile(pipeline, folder.path(), {.name = "joined", .dims = {{"batch", {1, 4}}}}).kernels;
  };
  CHECK(kernels(normal) == kernels(image.astype<float>()));
  CHECK(kernels(normal) == std::vector<std::string>{"map", "conv", "reduce"});
  CHECK(std::filesystem::exists(folder.path() / "joined.hpp"));
}

TEST_CASE("mistakes are reported where they are made") {
  const Var x = input<float>("x", {2, 3});
  const Var n = input<int32_t>("n", {"batch"});
  const std::vector<std::pair<std::function<void()>, std::string>> mistakes{
      {[&] { x + x.transpose(); }, "Add(float32[2, 3], float32[3, 2]): Incompatible dimensions"},
      {[&] { x* n; }, "float32[2, 3] and int32[batch] differ in their element types"},
      {[&] { n * 0.5; }, "0.5 does not fit a tensor of int32"},
      {[&] { x.astype<uint8_t>() + 256; }, "256 does not fit a tensor of uint8"},
      {[&] { x& x; }, "BitwiseAnd(float32[2, 3], float32[2, 3])"},
      {[&] { sqrt(n); }, "Sqrt(int32[batch])"},
      {[&] { matmul(x, x); }, "MatMul(float32[2, 3], float32[2, 3])"},
      {[&] {
         x.reshape({4, 2});
       },
       "Reshape(float32[2, 3], int64[2])"},
      {[&] {
         x.reshape({"batch", -1});
       },
       "has the dimension 'batch'"},
      {[&] { x.sum(2); }, "axis 2"},
      {[&] { x.transpose({0}); }, "the order [0] does not fit"},
      {[&] { x(0, 0, 0); }, "too many indices"},
      {[&] { x(0, 3); }, "the index 3 is outside axis 1"},
      {[&] { x[x]; }, "cannot index with float32"},
      {[&] { x[x[0] > 0]; }, "the mask bool[3] does not fit"},
      {[&] { x[slice(0, 1, 0)]; }, "step must not be zero"},
      {[&] { x.set({0}, x); }, "cannot assign float32[2, 3] to a part of the shape [3]"},
      {[&] { x + Var(); }, "before it has a value"},
      {[&] { op("Rleu", {x}); }, "opset 21 has no such operator"},
      {[&] {
         op("Relu", {x}, {{"alpha", 1}});
       },
       "alpha"},
      {[&] { op("com.example.Mystery", {x}); }, "typed_op"},
      {[&] {
         to_onnx({{"x", x}});
       },
       "two inputs or outputs have the name 'x'"},
      {[&] {
         to_onnx({{"y", x}}, {.inputs = {n}});
       },
       "need 'x', which is not among the inputs"},
      {[&] {
         to_onnx({{"y", n & 1}}, {.opset = 17});
       },
       "BitwiseAnd does not exist in opset 17"},
      {[&] {
         to_onnx({{"y", x}}, {.opset = 9});
       },
       "the opset must be from 14"},
      {[&] { x.evaluate(); }, "the input 'x' has no value"},
      {[&] {
         x.evaluate({{"x", counting({3, 2})}});
       },
       "is float32[2, 3], but its value is float32[3, 2]"},
      {[&] { load("absent.onnx"); }, "absent.onnx"},
      {[&] {
         compile(to_onnx({{"y", x}}), "unused", {.name = "int"});
       },
       "cannot name a namespace"},
  };
  for (const auto& [mistake, message] : mistakes) CHECK_THAT(complaint(mistake), ContainsSubstring(message));
}
