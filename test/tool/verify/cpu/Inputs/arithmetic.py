"""Checks scalar PTX instructions against exact arithmetic on Python's integers and fractions.

Usage: arithmetic.py OUT.ptx. Each instruction gets a kernel that applies it to edge values and seeded ones.
"""

import itertools
import math
import operator
import random
import subprocess
import sys
from fractions import Fraction

THREADS = 256
FORMATS = {"f16": (5, 10), "bf16": (8, 7), "tf32": (8, 10), "f32": (8, 23), "f64": (11, 52)}
FORMATS |= {"e4m3": (4, 3), "e5m2": (5, 2)}
NAN = "nan"
rng = random.Random(1)
cases = []  # instruction, result type, operand types, expected value from operand bits


def case(instruction, result, operands, expect):
    cases.append((instruction, result, operands, expect))


def width(ty):
    if ty.endswith("x2"):
        return 2 * width(ty[:-2])
    return {"pred": 1, "e4m3": 8, "e5m2": 8, "count": 32}.get(ty) or int(ty.lstrip("sufbt"))


def integer(bits, ty):
    bits %= 1 << width(ty)
    return bits - (bits >> (width(ty) - 1) << width(ty)) if ty[0] == "s" else bits


def real(bits, ty, flush=False):
    e, m = FORMATS[ty]
    sign, exponent, fraction = -1 if bits >> (e + m) & 1 else 1, bits >> m & (1 << e) - 1, bits % (1 << m)
    if exponent == (1 << e) - 1 and (ty != "e4m3" or fraction == 7):
        return math.nan if fraction else sign * math.inf
    significand = fraction + (1 << m) if exponent else 0 if flush else fraction
    return sign * math.ldexp(significand, max(exponent, 1) - (1 << e - 1) + 1 - m)


def to_integral(value, mode):

    def away(v):
        return math.floor(abs(v) + Fraction(1, 2)) * (1 if v > 0 else -1)

    return {"rn": round, "rz": math.trunc, "rm": math.floor, "rp": math.ceil, "rna": away}[mode](value)


def encode(value, ty, mode="rn", flush=False, finite=False):
    """The bits of a Fraction, or of a float, which may be infinite, NaN or a signed zero."""
    e, m = FORMATS[ty]
    if value != value:
        return NAN
    negative = value < 0 or (isinstance(value, float) and math.copysign(1, value) < 0)
    sign, infinity = negative << (e + m), (1 << e) - 1 << m
    largest = 126 if ty == "e4m3" else infinity - 1
    if abs(value) == math.inf:
        return sign | (largest if finite else infinity)
    value, lowest = Fraction(value), 2 - (1 << e - 1)
    power = value.numerator.bit_length() - value.denominator.bit_length() if value else lowest
    power = max(power - (abs(value) < Fraction(2) ** power), lowest)
    bits = abs(to_integral(value / Fraction(2) ** (power - m), mode)) + (power - lowest << m)
    if bits > largest:
        bits = largest if finite or mode in ("rz", "rp" if negative else "rm") else infinity
    return sign | (0 if flush and bits < 1 << m else bits)


def exactly(operation, ty, mode, flush=False, saturate=False):
    def expect(*operands):
        values = [real(bits, ty, flush) for bits in operands]
        if not all(map(math.isfinite, values)):
            # Only signs and zeros matter beside an infinity, and Python's own overflow must not add another.
            value = operation(*(math.copysign(bool(v), v) if math.isfinite(v) else v for v in values))
        elif operation is divide and values[1] == 0:
            value = divide(*values)
        elif (value := operation(*map(Fraction, values))) == 0:
            # A sum that cancels is +0, or -0 when rounding down, where it mirrors the sum of the negated terms.
            if mode == "rm" and operation in (operator.add, operator.sub, fma):
                value = -operation(*(v if operation is fma and i == 0 else -v for i, v in enumerate(values)))
            else:
                value = operation(*values)
        if saturate:
            value = min(value, 1) if value > 0 else 0
        return encode(value, ty, mode, flush)

    return expect


def fma(a, b, c):
    return a * b + c


def divide(a, b):
    return a / b if b != 0 else a * math.copysign(math.inf, b)


def root(bits, ty, mode):
    value = real(bits, ty)
    if not 0 < value < math.inf:
        return encode(math.nan if value < 0 else value, ty)
    scaled = int(Fraction(value) * 4**1200)
    floor = math.isqrt(scaled)
    return encode((floor + Fraction(floor * floor != scaled, 2)) / 2**1200, ty, mode)


def clamp(value, ty):
    top = 1 << width(ty) - (ty[0] == "s")
    return max(-top if ty[0] == "s" else 0, min(top - 1, value))


def real_to_integer(bits, source, target, mode):
    value = real(bits, source)
    if value != value:
        return None
    return clamp(value if math.isinf(value) else to_integral(Fraction(value), mode), target)


def pairwise(expect, ty):
    def both(*operands):
        halves = [expect(*(bits >> shift & 0xFFFF for bits in operands)) for shift in (0, 16)]
        return None if NAN in halves else halves[0] | halves[1] << width(ty)

    return both


def extreme(choose, a, b, ty):
    numbers = [v for v in (real(a, ty), real(b, ty)) if v == v]
    return encode(choose(numbers, key=lambda v: (v, math.copysign(1, v))), ty) if numbers else NAN


def extract(a, start, length, ty):
    start, length, top = start & 255, length & 255, width(ty) - 1
    fill = a >> min(start + length - 1, top) & 1 if ty[0] == "s" and length else 0
    return sum((a >> start + i & 1 if i < length and start + i <= top else fill) << i for i in range(top + 1))


def insert(field, into, start, length):
    start, length = start & 255, length & 255
    return sum((field >> i - start if start <= i < start + length else into >> i) % 2 << i for i in range(64))


def permute(a, b, selectors):
    source = (b << 32 | a).to_bytes(8, "little")
    picks = [(source[selectors >> 4 * i & 7], selectors >> 4 * i & 8) for i in range(4)]
    return int.from_bytes(bytes(255 * (byte >> 7) if sign else byte for byte, sign in picks), "little")


RELATIONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
MODES = ("rn", "rz", "rm", "rp")
INTEGERS = ("s16", "u16", "s32", "u32", "s64", "u64")


def integer_cases(ty):
    bits = width(ty)

    def plain(name, arity, operation, result=ty):
        case(f"{name}.{ty}", result, [ty] * arity, lambda *xs: operation(*(integer(x, ty) for x in xs)))

    def quotient(a, b):
        return math.trunc(Fraction(a, b))

    plain("add", 2, operator.add)
    plain("sub", 2, operator.sub)
    plain("mul.lo", 2, operator.mul)
    plain("mul.hi", 2, lambda a, b: a * b >> bits)
    plain("mad.lo", 3, fma)
    plain("mad.hi", 3, lambda a, b, c: (a * b >> bits) + c)
    plain("div", 2, lambda a, b: quotient(a, b) if b else None)
    plain("rem", 2, lambda a, b: a - b * quotient(a, b) if b else None)
    plain("min", 2, min)
    plain("max", 2, max)
    plain("sad", 3, lambda a, b, c: c + abs(a - b))
    case(f"shr.{ty}", ty, [ty, "count"], lambda a, n: integer(a, ty) >> min(n, 64))
    for name, relation in RELATIONS.items():
        plain(f"setp.{name}", 2, relation, "pred")
    if ty[0] == "s":
        plain("abs", 1, abs)
        plain("neg", 1, operator.neg)
    if bits < 64:
        plain("mul.wide", 2, operator.mul, f"u{2 * bits}")
    if bits > 16:
        case(f"bfe.{ty}", ty, [ty, "count", "count"], lambda a, start, length: extract(a, start, length, ty))
        plain("bfind", 1, lambda a: a.bit_length() - 1 if a >= 0 else (~a).bit_length() - 1, "u32")
    for target in (*INTEGERS, "s8", "u8"):
        register = target if width(target) > 8 else "u32"
        case(f"cvt.{target}.{ty}", register, [ty], lambda a, target=target: integer(integer(a, ty), target))
        if width(target) < bits:
            case(f"cvt.sat.{target}.{ty}", register, [ty], lambda a, target=target: clamp(integer(a, ty), target))
    for target, mode in itertools.product(("f16", "f32", "f64"), MODES):
        case(f"cvt.{mode}.{target}.{ty}", target, [ty], lambda a, t=target, m=mode: encode(integer(a, ty), t, m))
        case(f"cvt.{mode}i.{ty}.{target}", ty, [target], lambda a, t=target, m=mode: real_to_integer(a, t, ty, m))


def bit_cases(ty):
    bits = width(ty)
    for name, operation in (("and", operator.and_), ("or", operator.or_), ("xor", operator.xor)):
        case(f"{name}.{ty}", ty, [ty, ty], operation)
    case(f"not.{ty}", ty, [ty], operator.invert)
    if ty == "pred":
        return
    case(f"shl.{ty}", ty, [ty, "count"], lambda a, n: a << min(n, 64))
    case(f"selp.{ty}", ty, [ty, ty, "pred"], lambda a, b, c: a if c else b)
    if bits > 16:
        case(f"popc.{ty}", "u32", [ty], lambda a: bin(a).count("1"))
        case(f"clz.{ty}", "u32", [ty], lambda a: bits - a.bit_length())
        case(f"brev.{ty}", ty, [ty], lambda a: int(f"{a:0{bits}b}"[::-1], 2))
        case(f"bfi.{ty}", ty, [ty, ty, "count", "count"], insert)


def real_cases(ty):
    wide = ty in ("f32", "f64")
    operations = [("add", 2, operator.add), ("sub", 2, operator.sub), ("mul", 2, operator.mul), ("fma", 3, fma)]
    for mode, (name, arity, operation) in itertools.product(MODES if wide else ["rn"], operations):
        case(f"{name}.{mode}.{ty}", ty, [ty] * arity, exactly(operation, ty, mode))
        if ty in ("f16", "f32"):
            case(f"{name}.{mode}.ftz.{ty}", ty, [ty] * arity, exactly(operation, ty, mode, flush=True))
            case(f"{name}.{mode}.sat.{ty}", ty, [ty] * arity, exactly(operation, ty, mode, saturate=True))
        if not wide:
            case(f"{name}.rn.{ty}x2", ty + "x2", [ty + "x2"] * arity, pairwise(exactly(operation, ty, mode), ty))
    for mode in MODES if wide else []:
        case(f"div.{mode}.{ty}", ty, [ty, ty], exactly(divide, ty, mode))
        case(f"rcp.{mode}.{ty}", ty, [ty], lambda a, m=mode: exactly(divide, ty, m)(encode(1, ty), a))
        case(f"sqrt.{mode}.{ty}", ty, [ty], lambda a, m=mode: root(a, ty, m))

        def whole(a, mode=mode):
            value = real(a, ty)
            return encode(math.copysign(to_integral(value, mode), value) if math.isfinite(value) else value, ty)

        case(f"cvt.{mode}i.{ty}.{ty}", ty, [ty], whole)
    case(f"min.{ty}", ty, [ty, ty], lambda a, b: extreme(min, a, b, ty))
    case(f"max.{ty}", ty, [ty, ty], lambda a, b: extreme(max, a, b, ty))
    if ty == "f32":

        def keeping_nan(a, b):
            return (
                encode(math.nan, ty) if math.isnan(real(a, ty)) or math.isnan(real(b, ty)) else extreme(max, a, b, ty)
            )

        case("max.NaN.f32", ty, [ty, ty], keeping_nan)
    case(f"neg.{ty}", ty, [ty], lambda a: encode(-real(a, ty), ty))
    case(f"abs.{ty}", ty, [ty], lambda a: encode(abs(real(a, ty)), ty))
    for name, relation in RELATIONS.items():
        for suffix in ("", "u"):

            def compare(a, b, relation=relation, unordered=bool(suffix)):
                a, b = real(a, ty), real(b, ty)
                return unordered if a != a or b != b else relation(a, b)

            case(f"setp.{name}{suffix}.{ty}", "pred", [ty, ty], compare)
    for target in ("f16", "bf16", "f32", "f64"):
        if width(target) > width(ty):
            case(f"cvt.{target}.{ty}", target, [ty], lambda a, t=target: encode(real(a, ty), t))
        for mode in MODES if width(target) < width(ty) else []:
            case(f"cvt.{mode}.{target}.{ty}", target, [ty], lambda a, t=target, m=mode: encode(real(a, ty), t, m))


def packed(ty, finite):
    def expect(a, b):
        high, low = (encode(real(bits, "f32"), ty, finite=finite) for bits in (a, b))
        return None if NAN in (high, low) else high << width(ty) | low

    return expect


def unpacked(a, ty):
    low, high = (encode(real(bits, ty), "f16") for bits in (a & 255, a >> 8))
    return None if NAN in (low, high) else high << 16 | low


def distances(a, b, ty):
    return bytes(abs(integer(a >> shift, ty) - integer(b >> shift, ty)) for shift in range(0, 32, 8))


def other_cases():
    words = ["u32"] * 3

    def byte(word, index, ty):
        return integer(word >> 8 * index, ty)

    case("prmt.b32", "u32", words, permute)
    case("lop3.b32 {}, 0xCA", "u32", words, lambda a, b, c: a & b | ~a & c)
    case("shf.l.wrap.b32", "u32", words, lambda a, b, n: (b << 32 | a) << n % 32 >> 32)
    case("shf.r.clamp.b32", "u32", ["u32", "u32", "count"], lambda a, b, n: (b << 32 | a) >> min(n, 32))
    case("add.sat.s32", "s32", words[:2], lambda a, b: clamp(integer(a, "s32") + integer(b, "s32"), "s32"))
    case("mul24.lo.s32", "s32", words[:2], lambda a, b: integer(a, "s24") * integer(b, "s24"))
    case("mul24.hi.u32", "u32", words[:2], lambda a, b: integer(a, "u24") * integer(b, "u24") >> 16)

    def dot4(a, b, c):
        return c + sum(byte(a, i, "s8") * byte(b, i, "u8") for i in range(4))

    case("dp4a.s32.u32", "u32", words, dot4)

    def dot(a, b, c):
        return c + sum(integer(a >> 16 * i, "u16") * byte(b, i + 2, "s8") for i in range(2))

    case("dp2a.hi.u32.s32", "u32", words, dot)
    case("vabsdiff4.s32.s32.s32.add", "u32", words, lambda a, b, c: c + sum(distances(a, b, "s8")))
    case("vabsdiff4.u32.u32.u32", "u32", words, lambda a, b, c: int.from_bytes(distances(a, b, "u8"), "little"))
    case("slct.u32.s32", "u32", words, lambda a, b, c: a if integer(c, "s32") >= 0 else b)
    case("set.lt.u32.s32", "u32", words[:2], lambda a, b: -(integer(a, "s32") < integer(b, "s32")))
    case("setp.lt.xor.u32", "pred", ["u32", "u32", "pred"], lambda a, b, c: (a < b) ^ c)

    def less(a, b):
        return encode(float(real(a, "f16") < real(b, "f16")), "f16")

    case("set.lt.f16x2.f16x2", "u32", ["f16x2"] * 2, pairwise(less, "f16"))
    case("copysign.f32", "u32", words[:2], lambda a, b: a & 1 << 31 | b % 2**31)
    case("testp.finite.f32", "pred", ["f32"], lambda a: math.isfinite(real(a, "f32")))
    case("cvt.sat.f32.f32", "f32", ["f32"], exactly(operator.pos, "f32", "rn", saturate=True))

    def tf32(a):
        return None if (bits := encode(real(a, "f32"), "tf32", "rna")) == NAN else bits << 13

    case("cvt.rna.tf32.f32", "u32", ["f32"], tf32)
    for ty in ("f16", "bf16"):
        case(f"cvt.rn.{ty}x2.f32", "u32", ["f32"] * 2, packed(ty, False))
    for ty in ("e4m3", "e5m2"):
        case(f"cvt.rn.satfinite.{ty}x2.f32", "u16", ["f32"] * 2, packed(ty, True))
        case(f"cvt.rn.f16x2.{ty}x2", "u32", ["u16"], lambda a, ty=ty: unpacked(a, ty))
    for name, operation in (("add", operator.add), ("sub", operator.sub)):
        halves = "mov.b64 {{x, y}}, a0; mov.b64 {{z, w}}, a1;"
        chain = f"{halves} {name}.cc.u32 x, x, z; {name}c.u32 y, y, w; mov.b64 d, {{{{x, y}}}}"
        case(chain, "u64", ["u64"] * 2, operation)


def sample(ty):
    bits = width(ty)
    if ty == "count":
        return rng.choice([rng.randrange(34), rng.randrange(70), rng.randrange(300)])
    if ty.endswith("x2"):
        return sample(ty[:-2]) << 16 | sample(ty[:-2])
    sign = rng.getrandbits(1) << bits - 1
    if ty not in FORMATS:
        return rng.choice([0, 1, -1, sign, sign - 1, rng.randrange(-99, 99), *[rng.getrandbits(bits)] * 4]) % (
            1 << bits
        )
    e, m = FORMATS[ty]
    one, infinity = (1 << e - 1) - 1 << m, (1 << e) - 1 << m
    edges = [0, 1, (1 << m) - 1, 1 << m, one, one + 1, infinity - 1, infinity, infinity + 1]
    near_one = one + rng.randrange(-12 << m, 15 << m)
    halfway = near_one >> (cut := rng.randrange(m)) << cut
    return sign | rng.choice([rng.choice(edges), rng.getrandbits(bits - 1), near_one, near_one, halfway])


def kernel(name, instruction, result, operands):

    def kind(ty):
        return "pred" if ty == "pred" else f"b{width(ty)}"

    lines = [f".entry {name}(.param .u64 data) {{", ".reg .b64 p, q; .reg .b32 x, y, z, w;"]
    lines += ["ld.param.u64 p, [data]; mov.u32 x, %tid.x; mad.wide.u32 p, x, 32, p;", f".reg .{kind(result)} d;"]
    for i, ty in enumerate(operands):
        load = f"ld.b32 x, [p+{8 * i}]; setp.ne.b32 a{i}, x, 0;"
        lines += [f".reg .{kind(ty)} a{i};", load if ty == "pred" else f"ld.{kind(ty)} a{i}, [p+{8 * i}];"]
    registers = ", ".join(["d", *(f"a{i}" for i in range(len(operands)))])
    lines += [(instruction if " " in instruction else instruction + " {}").format(registers) + ";"]
    lines += ["selp.b32 x, 1, 0, d; st.b32 [p], x;" if result == "pred" else f"st.{kind(result)} [p], d;", "}"]
    return "\n".join(lines)


def main():
    for ty in INTEGERS:
        integer_cases(ty)
    for ty in ("pred", "b16", "b32", "b64"):
        bit_cases(ty)
    for ty in ("f16", "bf16", "f32", "f64"):
        real_cases(ty)
    other_cases()
    with open(sys.argv[1], "w") as ptx:
        print(".version 8.1\n.target sm_90\n.address_size 64", file=ptx)
        print(*(kernel(f"k{i}", *one[:3]) for i, one in enumerate(cases)), sep="\n", file=ptx)
    inputs = [[[sample(ty) for ty in one[2]] for _ in range(THREADS)] for one in cases]

    def pack(rows):
        return "".join(b"".join(v.to_bytes(8, "little") for v in row).ljust(32, b"\0").hex() for row in rows)

    script = "".join(f"LAUNCH: k{i} 1 {THREADS} bytes({pack(rows)}) hex=0\n" for i, rows in enumerate(inputs))
    output = subprocess.run(["run-ptx", sys.argv[1], "-"], input=script, stdout=subprocess.PIPE, text=True, check=True)
    lines = output.stdout.splitlines()[:-1]
    wrong = 0
    for (instruction, result, _, expect), rows, line in zip(cases, inputs, lines, strict=True):
        assert ": ok " in line, f"{instruction}: {line}"
        data = bytes.fromhex(line.split()[-1])
        for thread, row in enumerate(rows):
            got, wanted = int.from_bytes(data[32 * thread :][:8], "little") % (1 << width(result)), expect(*row)
            if wanted is None or (
                math.isnan(real(got, result)) if wanted == NAN else got == wanted % (1 << width(result))
            ):
                continue
            print(instruction, [hex(v) for v in row], "gave", hex(got), "not", wanted if wanted == NAN else hex(wanted))
            wrong += 1
            break
    print(f"{len(cases)} instructions, {wrong} wrong")


main()
