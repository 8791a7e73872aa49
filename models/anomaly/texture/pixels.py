"""The steps over every pixel of a tile. It is one flat array, with `stride` pixels from row to row.

Numba's operators widen to 64 bits, which fits few pixels in an instruction. Casts and NumPy's functions
keep to 16 or 32, and unsigned indices spare the test for a negative one.
"""

from typing import Any

import numpy as np
from numpy import add, multiply, right_shift, uint16, uint32, uintp

from models.compiled import Array, Index, step


@step
def add_differences(pixels: Array, stride: int, rows: int, columns: int, shift: Array, total: Array) -> None:
    """Each is put midway between its two pixels, and mirrored into the border that this leaves."""
    x, y = shift[0], shift[1]
    wide, before = columns - abs(x), abs(x) // 2
    for row in range(rows):
        source = row - y // 2
        source = min(max(source, -1 - source), 2 * (rows - y) - 1 - source)
        here = (source + 1) * stride + 1 + max(-x, 0)
        there, out = here + y * stride + x, row * stride + before
        for at in range(wide):
            a, b = pixels[uintp(here + at)], pixels[uintp(there + at)]
            total[uintp(out + at)] += np.uint8(max(a, b) - min(a, b))
        for edge in range(abs(x)):
            at = edge if edge < before else wide - 1 - edge + before
            a, b = pixels[uintp(here + at)], pixels[uintp(there + at)]
            total[uintp(out - 1 - at + 2 * wide * (edge >= before))] += np.uint8(max(a, b) - min(a, b))


@step
def square_differences(pixels: Array, stride: int, rows: int, repeat: Array, squares: Array) -> None:
    """From the first pixel that has a partner at this repeat on. Each row ends in some that mean nothing."""
    x, y, dx, dy = int(repeat[0]), int(repeat[1]), repeat[2], repeat[3]
    here, count = stride + 1 + max(-x, 0), (rows - y) * stride
    there = here + (y - (dy < 0)) * stride + x - (dx < 0)
    if dx == 0 and dy == 0:
        for at in range(count):
            difference = np.int16(pixels[uintp(there + at)]) - np.int16(pixels[uintp(here + at)])
            squares[at] = difference * difference
        return
    # Four neighbours' weights have 14 bits, and are applied as 8 and 6 so that no sum outgrows 16.
    dx, dy = dx + (dx < 0), dy + (dy < 0)
    wb, wc, wd = (
        int(dx * (1 - dy) * 2**14 + 0.5),
        int((1 - dx) * dy * 2**14 + 0.5),
        int(dx * dy * 2**14 + 0.5),
    )
    wa = max(2**14 - wb - wc - wd, 0)
    coarse = uint16(wa >> 6), uint16(wb >> 6), uint16(wc >> 6), uint16(wd >> 6)
    fine = uint16(wa & 63), uint16(wb & 63), uint16(wc & 63), uint16(wd & 63)
    for at in range(count):
        upper, lower = there + at, there + at + stride
        four = pixels[uintp(upper)], pixels[uintp(upper + 1)], pixels[uintp(lower)], pixels[uintp(lower + 1)]
        rest = add(right_shift(_mix(four, fine), uint16(6)), uint16(128))
        partner = right_shift(add(_mix(four, coarse), rest), uint16(8))
        distance = np.subtract(partner, pixels[uintp(here + at)])
        squares[at] = multiply(distance, distance)


@step
def _mix(greys: Any, weights: Any) -> Any:
    upper = add(multiply(greys[0], weights[0]), multiply(greys[1], weights[1]))
    return add(upper, add(multiply(greys[2], weights[2]), multiply(greys[3], weights[3])))


@step
def halve(fine: Array, stride: int, rows: int, columns: int, unit: Index, cells: Array) -> float:
    """As `cv2.pyrDown`, times `unit`. Gives the mean without it.

    Reading two columns as one number parts the even from the odd at no cost.
    """
    half, high, wide, last = stride // 2, (rows + 1) // 2, (columns + 1) // 2, rows - 1
    pairs, total = fine.view(uint32), 0
    even, odd = np.empty(half + 2, uint32), np.empty(half + 2, uint32)
    for row in range(high):
        r0, r1, r2 = abs(2 * row - 2) * half, abs(2 * row - 1) * half, 2 * row * half
        r3, r4 = (last - abs(last - 2 * row - 1)) * half, (last - abs(last - 2 * row - 2)) * half
        for at in range(half):
            a, b, c = pairs[uintp(r0 + at)], pairs[uintp(r1 + at)], pairs[uintp(r2 + at)]
            d, e, bits = pairs[uintp(r3 + at)], pairs[uintp(r4 + at)], uint32(16)
            ends, sides = uint32(a >> bits) + uint32(e >> bits), uint32(b >> bits) + uint32(d >> bits)
            upper = uint32(ends + 4 * sides + 6 * uint32(c >> bits))
            odd[at + 1] = upper
            even[at + 1] = uint32(a + e + uint32(4) * (b + d) + uint32(6) * c - uint32(upper << 16))
        even[0], odd[0] = even[2], odd[1]
        even[wide + 1], odd[wide] = even[columns - wide], odd[columns - wide]
        in_row = uint32(0)
        for at in range(wide):
            weighed = uint32(even[at] + even[at + 2] + 4 * (odd[at] + odd[at + 1]) + 6 * even[at + 1] + 128)
            cell = uint32(weighed >> 8)
            cells[row, at], in_row = cell * unit, uint32(in_row + cell)
        total += int(in_row)
    return total / (high * wide)
