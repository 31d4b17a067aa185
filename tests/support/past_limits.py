"""Files that are costly to read, each with a part of its refusal."""

from tests.support.examples import ROOT

_QUICKSTART = (ROOT / "manifests/examples/quickstart.yaml").read_text()
_PAST = "is past the limits"


def _chain(count, link):
    return "a0: &a0 {k: x}\n" + "".join(f"a{n + 1}: &a{n + 1} {link.replace('@', f'*a{n}')}\n" for n in range(count))


PAST_LIMITS = {
    "2 MiB": (lambda: "#" * 2**21, "larger than the limit"),
    "deep YAML": (lambda: "[" * 500_000, _PAST),
    "deep JSON": (lambda: '{"a":' * 100_000 + "1" + "}" * 100_000, _PAST),
    "2,000 levels through aliases": (lambda: _chain(2000, "[@]"), _PAST),
    "doubling aliases": (lambda: _chain(60, "[@, @]"), _PAST),
    "doubling merges": (lambda: _chain(60, "{<<: [@, @]}"), _PAST),
    "an alias in its own anchor": (lambda: "a: &a [*a]", _PAST),
    "900 kB aliased 20,000 times": (lambda: f"a: &a {'x' * 900_000}\nb: [{'*a, ' * 20_000}]", _PAST),
    "500,000 values": (lambda: f"a: [{'1,' * 500_000}]", _PAST),
    "500,000 values of JSON": (lambda: f'{{"a": [{"1," * 500_000}1]}}', _PAST),
    "200,000 documents": (lambda: "---\n" * 200_000, "past the limit of"),
    "900,000 digits": (lambda: _QUICKSTART.replace("count: 3", f"count: {'1' * 900_000}"), "must be 1, 3 or 5"),
    "40,000 unknown fields": (lambda: _QUICKSTART + "".join(f"  field{n}: 1\n" for n in range(40_000)), "39,950 more"),
    "40,000 pools": (lambda: _QUICKSTART + "    - a\n" * 40_000, "must have at most"),
    "40,000 wrong tags": (
        lambda: f"{_QUICKSTART}  additionalTags:\n" + "".join(f"    t{n}: 1\n" for n in range(40_000)),
        "more",
    ),
}
