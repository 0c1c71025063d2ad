"""Prints the gzipped pprof profile on standard input as text that does not depend on its ids or its order.

With --locations it also prints each address, as its file, its offset there, and its functions and lines.
"""

import gzip
import sys
from collections import defaultdict


def read_varint(stream):
    value = shift = 0
    for byte in stream:
        value |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            return value
    return None


def parse(data):
    """Returns the values of a protocol buffer's fields, by field number."""
    fields, stream = defaultdict(list), iter(data)
    while (tag := read_varint(stream)) is not None:
        value = read_varint(stream)
        if tag & 7 == 2:
            value = bytes([next(stream) for _ in range(value)])
        elif tag & 7 != 0:
            sys.exit(f"unexpected wire type {tag & 7}")
        fields[tag >> 3].append(value)
    return fields


def numbers(values):
    """Yields a repeated number field, whether or not it is packed."""
    for value in values:
        if isinstance(value, int):
            yield value
        else:
            stream = iter(value)
            yield from iter(lambda: read_varint(stream), None)


def number(message, field):
    return message[field][-1] if message[field] else 0


def text(message, field):
    return profile[6][number(message, field)].decode()


# The field numbers are those of pprof's profile.proto.
profile = parse(gzip.decompress(sys.stdin.buffer.read()))
functions = {number(function, 1): function for function in map(parse, profile[5])}
locations = {
    number(location, 1): [text(functions[number(parse(line), 1)], 2) for line in location[4]]
    for location in map(parse, profile[4])
}

print("types:", *(f"{text(kind, 1)}/{text(kind, 2)}" for kind in map(parse, profile[1])))
print(f"time: {number(profile, 9)} ns, for {number(profile, 10)} ns")
for kind in map(parse, profile[11]):
    print(f"period: {number(profile, 12)} {text(kind, 1)}/{text(kind, 2)}")
mappings = {number(mapping, 1): mapping for mapping in map(parse, profile[3])}
for mapping in mappings.values():
    print(f"mapping: {text(mapping, 5)}, has_functions={number(mapping, 7)}, build_id={text(mapping, 6)}")
for location in map(parse, profile[4] if "--locations" in sys.argv else []):
    mapping = mappings[number(location, 2)]
    offset = number(location, 3) - number(mapping, 2) + number(mapping, 4)
    places = [(functions[number(line, 1)], number(line, 2)) for line in map(parse, location[4])]
    print("location:", text(mapping, 5), hex(offset), *(f"{text(f, 3)} {text(f, 4)}:{line}" for f, line in places))
lines = [f"function: {text(f, 2)} | {text(f, 3)} | {text(f, 4)}" for f in functions.values()]
sums = defaultdict(lambda: [0, 0])  # Samples that differ only in their addresses are one line.
for sample in map(parse, profile[2]):
    tags = " ".join(f"{text(tag, 1)}={text(tag, 2) or number(tag, 3)}" for tag in map(parse, sample[3]))
    stack = " < ".join(name for location in numbers(sample[1]) for name in locations[location])
    sums[tags, stack] = [a + b for a, b in zip(sums[tags, stack], numbers(sample[2]), strict=True)]
lines += [f"sample: {tags} | {stack} | {values}" for (tags, stack), values in sums.items()]
print(*sorted(lines), sep="\n")
