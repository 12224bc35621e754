// How the page of `inspect --html` looks.
#include "report/html.hpp"

namespace ingot::translator {

std::string colour_class(const std::string& kernel) {
  static constexpr std::pair<std::string_view, const char*> families[] = {
      {"depthwise", "teal"}, {"conv", "blue"},       {"winograd", "blue"}, {"matmul", "violet"},
      {"attention", "red"},  {"recurrent", "red"},   {"map", "amber"},     {"pool", "green"},
      {"reduce", "green"},   {"normalize", "green"}, {"softmax", "green"}};
  for (const auto& [word, colour] : families) {
    if (kernel.find(word) != std::string::npos) return colour;
  }
  return "grey";
}

const char* const html_style = R"(
:root { color-scheme: light dark; --ink: #1d2430; --faint: #626d7d; --rule: #dde1e7; --paper: #fff; --tint: #e3ebf8; }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e2e6ec; --faint: #98a2b1; --rule: #323a47; --paper: #161a21; --tint: #283854; }
}
.blue { --colour: #4a7fd6; } .teal { --colour: #2ba7b0; } .violet { --colour: #8b6bd0; } .red { --colour: #d9605a; }
.amber { --colour: #e0a030; } .green { --colour: #62a852; } .grey { --colour: #929aa6; }
body { font: 14px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--paper); max-width: 1200px;
       margin: 2em auto; padding: 0 1.5em; }
h1 { font-size: 1.7em; margin: 0; overflow-wrap: anywhere; }
h2 { font-size: 1.15em; margin: 2em 0 .4em; }
p, a, th, .origins, .figures, .ports td:first-child { color: var(--faint); }
a { text-decoration: none; }
code { font: 12.5px ui-monospace, monospace; }
.figures { display: flex; flex-wrap: wrap; gap: .5em 3em; list-style: none; padding: 0; }
.figures b { display: block; font-size: 1.6em; color: var(--ink); }
table { border-collapse: collapse; }
td, th { padding: .2em .7em; text-align: left; white-space: nowrap; border-bottom: 1px solid var(--rule); }
th { position: sticky; top: 0; background: var(--paper); font-weight: 500; }
tr { scroll-margin-top: 30vh; }
tr:target { outline: 2px solid #e0a030; }
.number { text-align: right; font-variant-numeric: tabular-nums; }
.bar { min-width: 5.5em; background: linear-gradient(to left, var(--tint) var(--share), transparent 0) content-box; }
.origins { width: 100%; max-width: 0; min-width: 12em; overflow: hidden; text-overflow: ellipsis; }
.kernel::before { content: ""; display: inline-block; width: .7em; height: .7em; background: var(--colour);
                  margin: 0 .5em 0 calc(var(--depth) * 1.2em); }
.picture { overflow-x: auto; }
svg { display: block; font-size: 12px; }
svg text { fill: var(--faint); }
svg line { stroke: var(--rule); }
svg rect { fill: var(--colour); stroke: var(--paper); stroke-width: .5; }
svg rect:hover { fill: var(--ink); }
)";

} // namespace ingot::translator
