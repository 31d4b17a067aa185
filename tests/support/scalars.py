"""Text that one reader of YAML or another takes for something else."""

KNOWN = [
    *"y Y n N yes No ON off oN True tRUE null Null NULL nULL ~ = << - .5 5. . +.5 -.5e1 ._5".split(),  # noqa: SIM905
    *".5_0 .nan .inf -.Inf 1_000 1__0 0b-1 0b+1 -0b-1".split(),  # noqa: SIM905
    *"19:00 22:30 1:2:3.5 0189 017 0o17 0O17 0x1F 0X1f -0x1f 0b11 -0b11 1e3 1E+3 1.e3 1e-7 1e21 1e999".split(),  # noqa: SIM905
    *"2.0 1.30 -0 -0.0 +1 00 08 0_8 0x 0b2 _1 1_ 2024-01-02 2024-13-45 2024-01-02T03:04:05Z 1.2.3 10.0.0.0/8".split(),  # noqa: SIM905
    *("9223372036854775807", "9223372036854775808", "18446744073709551616", "0x" + "f" * 17, "1" * 400, ""),
]
AWKWARD = [
    *("a: b", "a #b", "#a", " a", "a ", "a\n", "a\n\n", "\na", " a\nb", "a\n---\nb", "a\r\nb", "a\tb", "\ta\nb", "---"),
    *("!a", "&a", "*a", "? a", "[a]", "{a}", "'", '"', "\\", "%a", "@a", "`a`", "|", ">", "a,b", "a:b", "é", "🚀"),
    *("a\x85b", "a\u2028b\n", "a\xa0", "\ufeffa", "a\x7f", "a\x1b[0m", "a\x9f", "\uffff"),
]


def numeric_looking(draw, count):
    return ["".join(draw.choices("0011789._eE+-xob:", k=draw.randint(1, 5))) for _ in range(count)]
