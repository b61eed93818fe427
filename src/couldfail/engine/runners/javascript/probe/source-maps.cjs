// Finds where the ordered statements lie in a script as V8 has it, through its source map if it has one.
const path = require("path");
const { fileURLToPath } = require("url");
const { order, relative } = require("./order.cjs");

const DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

function numbers(segment) {
  const found = [];
  let value = 0;
  let shift = 0;
  for (const letter of segment) {
    const digit = DIGITS.indexOf(letter);
    value += (digit & 31) << shift;
    shift += 5;
    if (digit < 32) {
      found.push(value & 1 ? -(value >>> 1) : value >>> 1);
      value = shift = 0;
    }
  }
  return found;
}

// Each mapping, as [source, line, column, generated line, generated column], counted from 0.
function* mappings(map) {
  const at = [0, 0, 0, 0];
  for (const [row, line] of map.mappings.split(";").entries()) {
    at[0] = 0;
    for (const steps of line.split(",").map(numbers)) {
      steps.slice(0, 4).forEach((step, index) => (at[index] += step));
      if (steps.length > 1) yield [at[1], at[2], at[3], row, at[0]];
    }
  }
}

function mapOf(source, file, fs, held) {
  const url = [...source.matchAll(/\/\/[#@] sourceMappingURL=(\S+)/g)].pop()?.[1] ?? "";
  const isInline = url.startsWith("data:");
  const beside = path.resolve(path.dirname(file), isInline ? "" : url);
  try {
    if (held) return JSON.parse(held);
    const text = isInline ? Buffer.from(url.split(",")[1], "base64") : url && fs.readFileSync(beside);
    return text ? JSON.parse(text) : null;
  } catch {
    return null;
  }
}

function lineStarts(source) {
  return [0, ...[...source.matchAll(/\r\n|[\n\r\u2028\u2029]/g)].map((end) => end.index + end[0].length)];
}

// A loader may wrap a module in a function, in front of its first line or on lines of its own.
function wrapperOf(source) {
  return source.match(/^(\(\{"Object\.<anonymous>":function\(.*?\)\{|'use strict';async \(.*?\)=>\{\{)/)?.[0].length ?? 0;
}

// Gives [number, offsets] for each statement. Without offsets, all that is known is that its file ran.
function offsetsOf(source, file, fs, held) {
  const [map, starts, wrapper] = [mapOf(source, file, fs, held), lineStarts(source), wrapperOf(source)];
  const offset = (line, column) => starts[line] + column + (line ? 0 : wrapper);
  const own = order.trace[relative(file)] ?? [];
  const written = own.length && fs.existsSync(file) ? fs.readFileSync(file, "utf8").replace(/^\ufeff|^#!.*/, "") : "";
  if (written && source.includes(written)) return own.map(([number, line, column]) => [number, [offset(line - 1, column)]]);
  if (!map?.mappings) {
    const isStripped = written && lineStarts(written).every((start, line) => start === starts[line]);
    return own.map(([number, line, column]) => [number, isStripped ? [offset(line - 1, column)] : null]);
  }
  const all = [...mappings(map)];
  return map.sources.flatMap((name, index) => {
    const original = path.resolve(path.dirname(file), map.sourceRoot ?? "", name?.startsWith("file:") ? fileURLToPath(name) : (name ?? ""));
    const sites = order.trace[relative(original)] ?? (map.sources.length === 1 ? own : []);
    return sites.map(([number, line, column]) => {
      const near = all.filter((each) => each[0] === index && each[1] === line - 1 && each[2] >= column);
      const first = Math.min(...near.map((each) => each[2]));
      const offsets = near.filter((each) => each[2] === first).map((each) => offset(each[3], each[4]));
      return [number, offsets.length ? offsets : null];
    });
  });
}

// The other way: a function from a line and a column of the script, counted from 0, to a place in the project.
function originalOf(source, file, fs, held) {
  const [map, wrapper] = [mapOf(source, file, fs, held), wrapperOf(source)];
  const all = map?.mappings ? [...mappings(map)] : [];
  return (line, given) => {
    const column = given - (line ? 0 : wrapper);
    if (!all.length) return { path: relative(file), line: line + 1, column };
    const found = all.findLast((each) => each[3] === line && each[4] <= column) ?? all.find((each) => each[3] === line);
    const name = found && map.sources.length > 1 ? path.resolve(path.dirname(file), map.sources[found[0]]) : file;
    return found && { path: relative(name), line: found[1] + 1, column: found[2] };
  };
}

module.exports = { offsetsOf, originalOf };
