// Calls the C ABI of a model that was built for WebAssembly. The model's own module describes its parameters.

const ALIGNMENT = 64;
const PAGE_BYTES = 65536;
const STRING_BYTES = 128;
const STATUS_NAMES = [
  "ok", "wrong_size", "size_out_of_range", "bound_exceeded", "shape_mismatch", "index_out_of_range",
  "division_by_zero", "invalid_value", "bad_weights", "overlap", "state_mismatch",
];
// A module whose one function is f32x4.relaxed_madd of its three parameters.
const RELAXED_PROBE = [
  0, 97, 115, 109, 1, 0, 0, 0, 1, 8, 1, 96, 3, 123, 123, 123, 1, 123, 3, 2, 1, 0,
  10, 13, 1, 11, 0, 32, 0, 32, 1, 32, 2, 253, 133, 2, 11,
];

export class StatusError extends Error {
  constructor(status, layer) {
    super(`the model returned the status ${status}${layer ? ` in ${layer}` : ""}`);
    this.status = status;
    this.layer = layer;
  }
}

export function hasRelaxedSimd() {
  return WebAssembly.validate(Uint8Array.from(RELAXED_PROBE));
}

async function bytesAt(url) {
  if (url.protocol === "file:" && globalThis.process) return process.getBuiltinModule("fs").promises.readFile(url);
  const response = await fetch(url);
  if (!response.ok) throw new Error(`cannot load ${url}: ${response.status}; build it with "npm run build"`);
  return response.arrayBuffer();
}

export async function loadModel(description, source) {
  const bytes = source instanceof URL ? await bytesAt(source) : source;
  const module = bytes instanceof WebAssembly.Module ? bytes : await WebAssembly.compile(bytes);
  return new Model(description, (await WebAssembly.instantiate(module)).exports);
}

const product = (numbers) => numbers.reduce((all, number) => all * number, 1);

class Model {
  shapes = {};
  #description;
  #exports;
  #parameters;

  constructor(description, exports) {
    if (!exports[description.run]) throw new Error("the .wasm file is from another translation; build it again");
    exports._initialize?.();
    this.#description = description;
    this.#exports = exports;
    // The model has no heap, so its tensors lie behind all that the linker placed.
    const start = exports.memory.buffer.byteLength;
    let end = start;
    this.#parameters = description.parameters.map((parameter) => {
      const address = end;
      end += Math.ceil(parameter.bytes / ALIGNMENT) * ALIGNMENT;
      return { ...parameter, address };
    });
    exports.memory.grow(Math.ceil((end - start) / PAGE_BYTES));
    this.reset();
  }

  reset() {
    for (const state of this.#ofKind("state")) this.#exports[this.#description.reset](state.address);
  }

  run(inputs, sizes = {}) {
    const known = this.#sizesOfRun(sizes);
    for (const input of this.#ofKind("input")) this.#write(input, inputs[input.name], known);
    const values = this.#parameters.map((each) => (each.kind === "size" ? BigInt(known.get(each.name)) : each.address));
    const status = this.#exports[this.#description.run](...values);
    if (status !== 0) throw new StatusError(STATUS_NAMES[status], this.#failedLayer(status));

    const outputs = this.#ofKind("output");
    this.shapes = Object.fromEntries(outputs.map((output) => [output.name, this.#shapeOf(output)]));
    return Object.fromEntries(outputs.map((output) => [output.name, this.#read(output)]));
  }

  #ofKind(kind) {
    return this.#parameters.filter((parameter) => parameter.kind === kind);
  }

  #view(array, address, count) {
    return new globalThis[array](this.#exports.memory.buffer, address, count);
  }

  #integers(address, count) {
    return Array.from(this.#view("BigInt64Array", address, count), Number);
  }

  #text(address, most) {
    const bytes = this.#view("Uint8Array", address, most);
    return new TextDecoder().decode(bytes.subarray(0, bytes.indexOf(0)));
  }

  /** Those that the caller chooses, and those that the state keeps. */
  #sizesOfRun(given) {
    const sizes = new Map();
    for (const { address, sizes: kept } of this.#ofKind("state")) {
      for (const { name, offset } of kept) sizes.set(name, this.#integers(address + offset, 1)[0]);
    }
    for (const { name, min, max } of this.#ofKind("size")) {
      if (!Number.isInteger(given[name]) || given[name] < min || given[name] > max) {
        throw new RangeError(`the size "${name}" must be from ${min} to ${max}, not ${given[name]}`);
      }
      sizes.set(name, given[name]);
    }
    return sizes;
  }

  #write({ name, array, parts, shape, address, bytes }, values, sizes) {
    const extentOf = ({ constant, factors }) => factors.reduce((sum, [size, times]) => sum + sizes.get(size) * times, constant);
    const extents = shape.map((extent) => (typeof extent === "number" ? extent : extentOf(extent)));
    const count = product(extents) * parts;
    if (values?.length !== count) {
      throw new RangeError(`the input "${name}" is [${extents}] and takes ${count} values, not ${values?.length}`);
    }
    if (count * (globalThis[array]?.BYTES_PER_ELEMENT ?? STRING_BYTES) > bytes) throw new StatusError("bound_exceeded");
    if (array === "string") {
      values.forEach((text, i) => {
        const room = this.#view("Uint8Array", address + i * STRING_BYTES, STRING_BYTES).fill(0);
        if (new TextEncoder().encodeInto(text, room.subarray(0, -1)).read < text.length) {
          throw new RangeError(`the input "${name}" has a string of more than ${STRING_BYTES - 1} bytes`);
        }
      });
      return;
    }
    const room = this.#view(array, address, count);
    room.set(values);
    if (!array.startsWith("Float") && values.constructor !== room.constructor && room.some((x, i) => x != values[i])) {
      throw new RangeError(`the input "${name}" is a ${array}, which cannot hold the values given`);
    }
  }

  #shapeOf({ shape, rank, shapeOffset }) {
    return shape ? [...shape] : this.#integers(this.#ofKind("shapes")[0].address + shapeOffset, rank);
  }

  #read({ name, array, parts, address }) {
    const length = product(this.shapes[name]) * parts;
    if (array !== "string") return this.#view(array, address, length).slice();
    return Array.from({ length }, (_, i) => this.#text(address + i * STRING_BYTES, STRING_BYTES));
  }

  #failedLayer(status) {
    const address = this.#exports[this.#description.failedLayer]?.(this.#ofKind("workspace")[0].address, status);
    return address ? this.#text(address >>> 0) : undefined;
  }
}
