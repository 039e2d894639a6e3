"""A slow .vxw decoder that shares nothing with voxwire's, arranged like docs/format.md."""

import re
import struct
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

import numpy as np
import xxhash

TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "f4", "f8"]
CONSTANT, NARROW, WIDE, RUNS = range(4)
PADDED, TAIL, FLOAT, SCALED = 4, 8, 16, 32


class Bits:
    def __init__(self, data, at=0):
        self.data, self.at = data, at

    def take(self, count=1):
        window = int.from_bytes(self.data[self.at // 8 : (self.at + count + 7) // 8], "little")
        value = window >> self.at % 8 & (1 << count) - 1
        self.at += count
        return value

    def signed(self, count):
        return wrap(self.take(count), count)


def wrap(value, bits):
    return (value + (1 << bits - 1) & (1 << bits) - 1) - (1 << bits - 1)


def ceil_div(a, b):
    return -(-a // b)


# The file


@dataclass
class Brick:
    type: np.dtype
    origin: tuple  # z, y, x
    size: tuple
    bank: bytes
    segments: list = field(default_factory=list)

    def read_record(self, table, is_rest):
        width = 8 * self.type.itemsize
        self.flags = table.take(8)
        self.kind = self.flags & 3
        self.min = table.take(width)
        self.max = table.take(width) if self.kind != CONSTANT else self.min
        self.planes = self.mean = 0
        if self.kind in (NARROW, WIDE):
            self.planes, self.mean = table.take(8), table.take(8)
        self.exponent = table.signed(16) if self.flags & SCALED else 0
        if self.flags & (PADDED | FLOAT):
            self.low, self.high = table.signed(32), table.signed(32)
        else:
            self.low, self.high = 0, (self.max - self.min) % (1 << width) >> self.exponent
        top = self.exponent + self.planes - 1 - 210 * is_rest
        self.file_planes = range(top, top - self.planes - bool(self.flags & TAIL), -1)
        if self.kind == RUNS:
            self.file_planes = [-151 if is_rest else 160]


def check(data, start, end, stored_at):
    expected = xxhash.xxh3_64_intdigest(data[start:end], start) & 0xFFFFFFFF
    assert expected == Bits(data, 8 * stored_at).take(32)


def read_planes(data, at, bricks, threshold, limit):
    for plane in sorted({plane for brick in bricks for plane in brick.file_planes}, reverse=True):
        head, sizes = Bits(data, 8 * at), []
        start = at + head.take(32)
        check(data, at, start - 4, start - 4)
        members = [brick for brick in bricks if plane in brick.file_planes]
        for _ in members:
            size, place = head.take(7), 7
            while head.take():
                size, place = size | head.take(7) << place, place + 7
            sizes.append(size)
        at = start + sum(sizes)
        for index, block in enumerate(range(start, at, 4096)):
            check(data, block, min(block + 4096, at), head.at // 8 + 4 * index)
        end = at if at <= limit else start + (limit - start) // 4096 * 4096
        for brick, size in zip(members, sizes, strict=True):
            if 2.0**plane >= threshold and start + size <= end:
                brick.segments.append(data[start : start + size])
            start += size
    return at


def decode(data, threshold=0, limit=None, level=0):
    """The stored values, at [time, z, y, x, channel]."""
    assert data[:10] == b"\x89VXW\r\n\x1a\n\x01\x00"
    code, labels, x, y, z, channels, times, described, tabled, stream = struct.unpack_from(
        "<BB7IQ", data, 10
    )
    parts = 3 if TYPES[code] == "f8" else 1
    types = ["f4", "u4", "u4"] if parts == 3 else [TYPES[code]]
    layers, at, bricks = [], 72 + described, []
    for layer in range(times * channels * parts):
        layers.append([])
        for k in range(0, z, 16):
            for j, i in product(range(0, y, 32), range(0, x, 32)):
                size = (min(16, z - k), min(32, y - j), min(32, x - i))
                layers[-1].append(
                    Brick(np.dtype(types[layer % parts]), (k, j, i), size, data[at : at + 184])
                )
            at += 184
    check(data, 0, 68, 68)
    check(data, 72, at + tabled, 64)
    table = Bits(data, 8 * at)
    for index, layer in enumerate(layers):
        for brick in layer:
            brick.read_record(table, index % parts > 0)
            bricks.append(brick)
    assert read_planes(data, at + tabled, bricks, threshold, limit or stream) == stream

    shape = [ceil_div(side, 1 << level) for side in (z, y, x)]
    bits = np.zeros([len(layers), *shape], f"u{bricks[0].type.itemsize}")
    for out, layer in zip(bits, layers, strict=True):
        for brick in layer:
            k, j, i = (start >> level for start in brick.origin)
            part = out[k : k + (16 >> level), j : j + (32 >> level), i : i + (32 >> level)]
            part[:] = decode_brick(brick, level, labels)
    if parts == 3:
        bits = join_doubles(
            bits, level == 0 and all(len(b.segments) == len(b.file_planes) for b in bricks)
        )
    return np.moveaxis(bits.view(TYPES[code]).reshape(times, channels, *shape), 1, -1)


def join_doubles(bits, exact):
    with np.errstate(invalid="ignore"):
        wide = bits[0::3].view("f4").astype("f8")
    if not exact:
        return wide
    rest = bits[1::3].astype("u8") << 32 | bits[2::3]
    return np.where(np.isnan(wide), 0, wide).view("u8") + rest - np.uint64(1 << 31)


def decode_brick(brick, level, labels):
    """The bits of its values."""
    if brick.kind in (NARROW, WIDE):
        return values(brick, inverse_wavelet(brick, coefficients(brick), level), level)
    if brick.segments:
        return runs(brick)[:: 1 << level, :: 1 << level, :: 1 << level]
    return 0 if labels and brick.kind == RUNS else brick.min


# Wavelet bricks

BANDS = [[0, 1, 4, 4], [2, 3, 4, 4], [5, 5, 6, 6], [5, 5, 6, 6]]
FAMILIES = np.array(
    [
        [[0, 1, 8, 9], [2, 3, 10, 11], [12, 13, 16, 17], [14, 15, 18, 19]],
        [[4, 5, 20, 21], [6, 7, 22, 23], [24, 25, 28, 29], [26, 27, 30, 31]],
    ]
)


@dataclass
class Group:
    at: tuple  # z, y, x
    shift: int
    since: int | None = None  # the plane in which it became significant


def exists(position, room, length):
    return position < ceil_div(length, 2) or 0 <= position - room // 2 < length // 2


def words_of(brick, family):
    """Eight lists of the groups that exist."""
    upper, row, column = np.argwhere(family == FAMILIES)[0].tolist()
    band = BANDS[row][column]
    level = 2 if band == 0 else 1 if band < 4 else 0
    levels = (int(band < 4 and not upper), level, level)
    words = []
    for z in range(8 * upper, 8 * upper + 8):
        places = [(z, 8 * row + 2 * (g // 2), 8 * column + 4 * (g % 2)) for g in range(8)]
        lines = [
            (room >> n, ceil_div(size, 1 << n))
            for room, size, n in zip((16, 32, 32), brick.size, levels, strict=True)
        ]
        shift = brick.bank[160 + 3 * band + min(z // 4, 2)]
        words.append(
            [
                Group(at, shift)
                for at in places
                if all(exists(i, *line) for i, line in zip(at, lines, strict=True))
            ]
        )
    return words


def parent(family):
    upper, row, column = np.argwhere(family == FAMILIES)[0]
    return FAMILIES[upper, row // 2, column // 2]


def read_significance(bits, families, opened, plane, depth):
    """Steps 1 to 3. Returns the live groups that are significant."""
    for generation in ([0, 4], [1, 2, 3, 5, 6, 7], range(8, 32)):
        for family in generation:
            if (
                family not in opened
                and (family in (0, 4) or parent(family) in opened)
                and bits.take()
            ):
                opened.add(family)
    words = [
        w for f in sorted(opened) for w in families[f] if w and 0 <= plane - w[0].shift < depth
    ]
    words = [w for w in words if any(group.since is not None for group in w) or bits.take()]
    groups = [group for word in words for group in word]
    for group in groups:
        if group.since is None and bits.take():
            group.since = plane
    return [group for group in groups if group.since is not None]


def read_bytes(bits, groups, plane):
    """Steps 4, 5 and 7: each group's byte."""
    streams = [[g for g in groups if min(g.since - plane, 2) == age] for age in range(3)]
    chunks = [
        (age, streams[age][i : i + 256])
        for age in range(2)
        for i in range(0, len(streams[age]), 256)
    ]
    heads = [
        (4 * age + bits.take(2), bits.take((11 * len(chunk)).bit_length())) for age, chunk in chunks
    ]
    found = {}
    for (_, chunk), (code, length) in zip(chunks, heads, strict=True):
        end = bits.at + length
        for group in chunk:
            word = ""
            while word not in CODES[code]:
                word += str(bits.take())
            found[group.at] = CODES[code][word]
        assert bits.at == end
    older = bits.data[len(bits.data) - len(streams[2]) :]
    return found | {group.at: byte for group, byte in zip(streams[2], older, strict=True)}, len(
        older
    )


def coefficients(brick):
    families = [words_of(brick, family) for family in range(32)]
    opened = {family for family in range(32) if not any(families[family])}
    found, guesses = {}, {}
    missing = max(brick.planes - len(brick.segments), 0)
    for plane, segment in zip(range(brick.planes - 1, -1, -1), brick.segments, strict=False):
        bits = Bits(segment, 512 if brick.flags & PADDED and plane == brick.planes - 1 else 0)
        groups = read_significance(
            bits, families, opened, plane, 15 if brick.kind == NARROW else 23
        )
        bytes_at, older = read_bytes(bits, groups, plane)
        for group, i in product(groups, range(8)):
            if bytes_at[group.at] >> i & 1:
                at = (group.at[0], group.at[1] + i // 4, group.at[2] + i % 4)
                if at not in found:
                    found[at] = [-1 if bits.take() else 1, 0]
                    guesses[at] = (7 << max(missing - group.shift, 0)) // 16
                found[at][1] |= 1 << plane - group.shift
        assert ceil_div(bits.at, 8) + older == len(segment)
    result = np.zeros((16, 32, 32), np.int64)
    for at, (sign, magnitude) in found.items():
        result[at] = sign * (magnitude + guesses[at])
    return result


def unlift(brick, lines, axis, number, length):
    """Undoes one level in place along an axis, with the bank's filter of that number."""
    taps = np.frombuffer(brick.bank, "i1", 8, 8 * number).tolist()
    if axis == 0:
        taps[0:2] = taps[4:6] = 0, 0
    line = np.moveaxis(lines, axis, 0)

    def add(base, weights, terms):
        total = wrap(sum(w * term for w, term in zip(weights, terms, strict=True)) + 64, 32)
        return wrap(base + (total >> 7), 16 if brick.kind == NARROW else 32)

    def near(samples, i):
        return samples[min(max(i, 0), len(samples) - 1)] if len(samples) else 0

    details, odd = line[len(line) // 2 :][: length // 2], []
    even = [
        add(line[i], taps[6:], [near(details, i - 1), near(details, i)])
        for i in range(ceil_div(length, 2))
    ]
    for i, detail in enumerate(details):
        behind = [near(even, i - 1), odd[-1] if odd else even[0]]
        odd.append(add(detail, taps[:6], behind + [near(even, i + k) for k in range(4)]))
    for i in range(length):
        line[i] = (odd if i % 2 else even)[i // 2]


def inverse_wavelet(brick, block, level):
    depth, height, width = brick.size
    for row, column in product(range(4), repeat=2):
        tile, band = (
            block[:, 8 * row : 8 * row + 8, 8 * column : 8 * column + 8],
            BANDS[row][column],
        )
        if band < 4 and level < 2:
            unlift(brick, tile[:8], 0, 16 + band, ceil_div(depth, 2))
        if level == 0:
            unlift(brick, tile, 0, 9 + band, depth)
    for n in range(2, level - 1, -1):
        room = 32 >> n
        unlift(brick, block[:, : room // 2, :room], 2, 3 * n + 1, ceil_div(width, 1 << n))
        unlift(brick, block[:, room // 2 : room, :room], 2, 3 * n + 2, ceil_div(width, 1 << n))
        unlift(brick, block[:, :room, :room], 1, 3 * n, ceil_div(height, 1 << n))
    return block[tuple(slice(ceil_div(size, 1 << level)) for size in brick.size)]


def values(brick, samples, level):
    centre = brick.low + ((brick.high - brick.low) * brick.mean + 128 >> 8)
    integers = np.clip(samples + centre, brick.low, brick.high)
    has_tail = level == 0 and len(brick.segments) > brick.planes
    if brick.flags & FLOAT:
        floats = np.ldexp(integers.astype("f8"), brick.exponent).astype("f4")
        if not has_tail:
            low, high = np.array([brick.min, brick.max], "u4").view("f4")
            floats = np.where(floats < low, low, floats)
            floats = np.where(floats > high, high, floats)
        bits = floats.view("u4").astype(np.int64)
    else:
        bits = brick.min + (integers << brick.exponent)
    if brick.flags & PADDED and brick.segments:
        for y, x in np.ndindex(bits.shape[1:]):
            first, end = brick.segments[0][2 * (y << level) :][:2]
            if not first <= x << level < end:
                bits[:, y, x] = brick.min
    if has_tail:
        add_tail(brick, integers, bits)
    return bits


def add_tail(brick, integers, bits):
    head = Bits(brick.segments[-1])
    fill, start = head.take(32), 4 + 2 * len(bits)
    for z in range(len(bits)):
        tail = Bits(head.data, 8 * start)
        start += head.take(16)
        for at in product([z], *map(range, bits.shape[1:])):
            if not brick.flags & FLOAT:
                bits[at] += tail.take(brick.exponent)
            elif integers[at] == 0:
                bits[at] = tail.take(32) if tail.take() else fill
            else:
                last_place = max(int(bits[at]) >> 23 & 0xFF, 1) - 150
                bits[at] += tail.take(min(max(brick.exponent - last_place, 0), 23))


# Runs


class RangeDecoder:
    def __init__(self, data):
        self.low, self.high, self.odds = 0, 0xFFFFFFFF, defaultdict(lambda: 2048)
        self.rest = iter(data)
        self.code = int.from_bytes(bytes(next(self.rest, 0) for _ in range(4)), "big")

    def bit(self, *context):
        odds = self.odds[context]
        split = self.low + ((self.high - self.low) * odds >> 12)
        bit = self.code > split
        if bit:
            self.low, self.odds[context] = split + 1, odds - (odds >> 4)
        else:
            self.high, self.odds[context] = split, odds + (4096 - odds >> 4)
        while self.low >> 24 == self.high >> 24:
            self.low = self.low << 8 & 0xFFFFFFFF
            self.high = (self.high << 8 | 0xFF) & 0xFFFFFFFF
            self.code = (self.code << 8 | next(self.rest, 0)) & 0xFFFFFFFF
        return bit


def row_by_voxel(coder, brick, above, behind):
    row = []
    for x, (up, back) in enumerate(zip(above, behind, strict=True)):
        left, up_left, back_left = (row[-1], above[x - 1], behind[x - 1]) if x else (up, up, back)
        near = [left, up, above[min(x + 1, len(above) - 1)], back]
        context = [other == left for other in (*near[1:], up_left)] + [
            back == back_left,
            back == up,
        ]
        for place, value in enumerate(near):
            if value not in near[:place] and coder.bit("neighbour", place, *context):
                break
        else:
            value = 0
            for place in range(8 * brick.type.itemsize):
                value = value << 1 | coder.bit("literal", place, value & 1)
            value ^= brick.min
        row.append(value)
    return row


def runs(brick):
    depth, height, width = brick.size
    coder, slices = RangeDecoder(brick.segments[0]), [[([brick.min] * width, None)] * height]
    for _ in range(depth):
        rows = []
        for behind, behind_how in slices[-1]:
            above, above_how = rows[-1] if rows else (behind, None)
            context = (above_how, behind_how == "above")
            if rows and coder.bit("above", *context):
                rows.append((above, "above"))
            elif coder.bit("behind", *context):
                rows.append((behind, "behind"))
            else:
                rows.append((row_by_voxel(coder, brick, above, behind), "voxels"))
        slices.append(rows)
    return np.array([[row for row, _ in rows] for rows in slices[1:]])


# Huffman codes, from the page itself


def read_codes():
    page = (Path(__file__).parents[2] / "docs/format.md").read_text()
    digits = "".join(re.findall(r"^    ([0-9ab]{64})$", page, re.MULTILINE))
    for start in range(0, len(digits), 256):
        codes, code, before = {}, 0, 0
        for length, byte in sorted(
            (int(d, 16), i) for i, d in enumerate(digits[start : start + 256])
        ):
            if length:
                code, before = code << length - before, length
                codes[f"{code:0{length}b}"] = byte
                code += 1
        yield codes


CODES = list(read_codes())
