"""The code blocks of the README and docs/.

HTML comments on the lines right above a block say how it is tested:

    <!-- model: NAME FLAGS... -->   NAME.hpp and NAME.h come from tests/docs/NAME.onnxtxt; digits is always there
    <!-- given: CODE -->            declarations that the block takes for granted
    <!-- not compiled -->           a synopsis, or an excerpt
    <!-- not run -->                a program or script that needs what the test does not have
"""

import re
from dataclasses import dataclass

FENCE = re.compile(r"^((?:<!--.*-->\n)*)```(\w+)\n((?s:.*?))^```$", re.MULTILINE)


@dataclass
class Block:
    language: str
    code: str
    line: int
    comments: list

    def marked(self, key):
        return [text.partition(":")[2].strip() for text in self.comments if text.partition(":")[0] == key]


def blocks_of(page, *languages):
    text = page.read_text()
    return [
        Block(found[2], found[3], text.count("\n", 0, found.start(3)) + 1, re.findall(r"<!-- *(.*?) *-->", found[1]))
        for found in FENCE.finditer(text)
        if found[2] in languages
    ]
