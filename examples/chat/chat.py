"""Chats with a language model from Hugging Face, in 4 bits."""

import argparse
import subprocess
import sys
import warnings
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import ingot
import numpy as np
from transformers import AutoTokenizer, TextStreamer

LONGEST_STEP = 256
LONGEST_CHAT = 2048
LONGEST_REPLY = 512


def exported(name: str) -> Path:
    """The folder with the model and its tokeniser, which the first call makes."""
    folder = Path(name.rpartition("/")[2])
    if not (folder / "tokenizer.json").exists():
        builder = [sys.executable, "-m", "onnxruntime_genai.models.builder", "-p", "int4", "-e", "cpu"]
        options = ["-m", name, "-o", str(folder), "--extra_options", "hf_token=false"]
        subprocess.run([*builder, *options], check=True, stdout=sys.stderr)
    return folder


class Decoder:
    def __init__(self, model: Path, threads: int) -> None:
        self.cached: list[int] = []
        self.model = ingot.compile(
            model,
            dims={"sequence_length": range(1, LONGEST_STEP + 1), "past_sequence_length": range(LONGEST_CHAT)},
            states={"present.*": "past_key_values.*"},
            outputs=["logits[:, -1]"],
            threads=threads,
        )

    def next_token(self, tokens: list[int]) -> int:
        """Computes only the tokens that differ from those in the cache, and at least the last."""
        pairs = enumerate(zip(self.cached, tokens[:-1], strict=False))
        kept = next((index for index, (old, new) in pairs if old != new), min(len(self.cached), len(tokens) - 1))
        self.model.truncate(past_sequence_length=kept)
        for start in range(kept, len(tokens), LONGEST_STEP):
            self.cached = tokens[: start + LONGEST_STEP]
            [logits] = self.model([self.cached[start:]], np.ones((1, len(self.cached)), np.int64))
        return int(logits.argmax())

    def reply(self, prompt: list[int], end: int) -> Iterator[int]:
        tokens = list(prompt)
        while len(tokens) <= LONGEST_CHAT and (token := self.next_token(tokens)) != end:
            tokens.append(token)
            yield token


def reply_of_program(program: Path, prompt: list[int], end: int) -> Iterator[int]:
    command = [str(program.absolute()), str(end), *map(str, prompt)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        yield from map(int, process.stdout or ())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("messages", nargs="*", help="without any, each line of the standard input is one")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--program", type=Path, help="a build of generate.cpp, to run in place of the Python loop")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "note:")

    folder = exported(arguments.model)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    decoder = None if arguments.program else Decoder(folder / "model.onnx", arguments.threads)
    end = tokenizer.eos_token_id
    chat = []
    for message in arguments.messages or sys.stdin:
        chat.append({"role": "user", "content": message.strip()})
        prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_dict=False)
        if len(prompt) > LONGEST_CHAT:
            raise SystemExit(f"The chat has grown beyond {LONGEST_CHAT} tokens; start another.")
        printer = TextStreamer(tokenizer)
        reply = []
        tokens = decoder.reply(prompt, end) if decoder else reply_of_program(arguments.program, prompt, end)
        for token in islice(tokens, LONGEST_REPLY):
            printer.put(np.array([token]))
            reply.append(token)
        printer.end()
        chat.append({"role": "assistant", "content": tokenizer.decode(reply)})


if __name__ == "__main__":
    main()
