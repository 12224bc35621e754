"""Decoders of one layer, with four heads of 8 in two groups, as each exporter spells their caches."""

import numpy as np
from support import parse, random

STATE = ("--state", "present.*=past.*")
SIZES = ("--dim", "tokens=1..20", "--dim", "past_length=0..40")
PAST = 'float[1, 2, past_length, 8] "past.0.key", float[1, 2, past_length, 8] "past.0.value"'
PRESENT = 'float[] "present.0.key", float[] "present.0.value"'
WORDS = 300


def weights():
    table = random(WORDS, 32)
    return {
        "table": table,
        "head": np.ascontiguousarray(table.T),
        **{name: random(32, width, seed=ord(name[1])) / 4 for name, width in (("wq", 32), ("wk", 16), ("wv", 16))},
    }


PROJECTIONS = "x = Gather(table, ids)  q = MatMul(x, wq)  k = MatMul(x, wk)  v = MatMul(x, wv)"
HEADS = """by_head = Constant<value_ints = [1, -1, 4, 8]>()  by_group = Constant<value_ints = [1, -1, 2, 8]>()
    q4 = Reshape(q, by_head)  k4 = Reshape(k, by_group)  v4 = Reshape(v, by_group)
    qh = Transpose<perm = [0, 2, 1, 3]>(q4)  kh = Transpose<perm = [0, 2, 1, 3]>(k4)
    vh = Transpose<perm = [0, 2, 1, 3]>(v4)"""
JOINED = "by_token = Transpose<perm = [0, 2, 1, 3]>(heads)  shape = Shape(x)  mixed = Reshape(by_token, shape)"
LOGITS = "sum = Add(x, mixed)  normal = LayerNormalization(sum, gain)  logits = MatMul(normal, head)"


def decoder(inputs, body, outputs=PRESENT, opset=21, **more):
    text = f"g (int64[1, tokens] ids, {inputs}) => (float[] logits, {outputs}) {{ {PROJECTIONS} {body} {LOGITS} }}"
    return parse(text, opset=opset, gain=random(32), **weights(), **more)


def with_concat(mask="past_length + tokens"):
    """As optimum writes it, with a rotary embedding and repeated keys."""
    turned = "".join(
        f"""{x}_low = Slice({x}h, zero, four, last)  {x}_high = Slice({x}h, four, eight, last)  {x}_neg = Neg({x}_high)
        {x}_swap = Concat<axis = -1>({x}_neg, {x}_low)  {x}_cos = Mul({x}h, cos)  {x}_sin = Mul({x}_swap, sin)
        {x}r = Add({x}_cos, {x}_sin)  """
        for x in "qk"
    )
    repeated = "".join(
        f"""{x}5 = Unsqueeze("present.0.{name}", two)  {x}e = Expand({x}5, twice)
        {x}all = Reshape({x}e, all_heads)  """
        for x, name in (("k", "key"), ("v", "value"))
    )
    body = f"""{HEADS}  cos = Gather(cosines, positions)  sin = Gather(sines, positions)  {turned}
        "present.0.key" = Concat<axis = -2>("past.0.key", kr)  "present.0.value" = Concat<axis = -2>("past.0.value", vh)
        {repeated}  kt = Transpose<perm = [0, 1, 3, 2]>(kall)  scores = MatMul(qr, kt)  masked = Add(scores, mask)
        p = Softmax(masked)  heads = MatMul(p, vall)  {JOINED}"""
    numbers = {"zero": [0], "two": [2], "four": [4], "eight": [8], "last": [-1], "twice": [1, 1, 2, 1, 1]}
    tables = {"cosines": random(64, 8), "sines": random(64, 8, seed=1), "all_heads": [1, 4, -1, 8]}
    return decoder(f'int64[1, tokens] positions, float[1, 1, tokens, "{mask}"] mask, {PAST}', body, **numbers, **tables)


def with_group_query(past="past_length", total="total_length"):
    """As onnxruntime-genai writes it, with a name even for the depth of a head."""
    body = """count = ReduceSum(mask, axes)  less = Sub(count, one)  last = Cast<to = 6>(less)
        extents = Shape(mask)  width = Gather(extents, one)  total = Cast<to = 6>(width)
        mixed, "present.0.key", "present.0.value" = com.microsoft.GroupQueryAttention<num_heads = 4, kv_num_heads = 2>(
            q, k, v, "past.0.key", "past.0.value", last, total)"""
    caches = PAST.replace("past_length, 8", f"{past}, depth")
    return decoder(f"int64[1, {total}] mask, {caches}", body, one=np.int64(1), axes=[1])


def with_attention():
    body = f"""{HEADS}  heads, "present.0.key", "present.0.value" =
        Attention<is_causal = 1>(qh, kh, vh, "", "past.0.key", "past.0.value")  {JOINED}"""
    return decoder(PAST, body, opset=24)


def with_scatter():
    """The caches have a fixed size of 24."""
    body = f"""{HEADS}  "present.0.key" = TensorScatter("past.0.key", kh, start)
        "present.0.value" = TensorScatter("past.0.value", vh, start)
        count = Shape<start = 1>(ids)  length = Add(start, count)
        heads = Attention<is_causal = 1>(qh, "present.0.key", "present.0.value", "", "", "", length)  {JOINED}"""
    return decoder("int64[1] start, " + PAST.replace("past_length", "24"), body, opset=24)


def merged(heard="heard_length"):
    """As optimum merges an encoder-decoder's two decoders. The cache of what was heard is made once."""
    attend = """{0}t = Transpose<perm = [0, 1, 3, 2]>({0})  {0}s = MatMul(kh, {0}t)  {0}p = Softmax({0}s)
        {0}y = MatMul({0}p, {0})"""
    results = "(float[] {0}, float[] {1}, float[] {2})"
    later = f"""later () => {results.format("a", "grown", "nothing")} {{
        grown = Concat<axis = 2>("past.0.self", vh)  heard = Identity("past.0.cross")
        {attend.format("grown")}  {attend.format("heard")}  a = Add(growny, heardy)
        nothing = Constant<value = float[0, 2, 1, 8] {{}}>() }}"""
    first = f"""first () => {results.format("b", "fresh", "made")} {{
        fresh = Identity(vh)  made = Tanh(sound)
        {attend.format("fresh")}  {attend.format("made")}  b = Add(freshy, madey) }}"""
    body = f"""{HEADS}
        half, "present.0.self", "present.0.cross" = If(has_past)<then_branch = {later}, else_branch = {first}>
        heads = Concat<axis = 1>(half, half)  {JOINED}"""
    caches = f'float[1, 2, past_length, 8] "past.0.self", float[1, 2, {heard}, 8] "past.0.cross"'
    outputs = 'float[] "present.0.self", float[] "present.0.cross"'
    return decoder(f"float[1, 2, 30, 8] sound, bool[1] has_past, {caches}", body, outputs)


def step(tokens, past, slots=None):
    """Inputs for any of the decoders, with `past` tokens in caches of `slots`."""
    generator = np.random.default_rng([tokens, past])
    caches = {f"past.0.{name}": random(1, 2, slots or past, 8, seed=len(name)) for name in ("key", "value", "self")}
    for cache in caches.values():
        cache[:, :, past:] = 0
    return {
        "ids": generator.integers(0, WORDS, (1, tokens)),
        "positions": np.arange(past, past + tokens)[None],
        "mask": np.ones((1, past + tokens), np.int64),
        "start": np.int64([past]),
        "has_past": np.array([past > 0]),
        "sound": random(1, 2, 30, 8),
        "past.0.cross": random(1, 2, 30, 8, seed=1),
        **caches,
    }


def causal_step(tokens, past):
    """For with_concat(), whose mask is added to the scores."""
    hidden = ~np.tri(tokens, past + tokens, past, bool)
    return step(tokens, past) | {"mask": np.where(hidden, np.finfo(np.float32).min, np.float32(0))[None, None]}
