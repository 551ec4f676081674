"""Random specs, built from the grammar. Most are valid; all are worth an answer."""

from hypothesis import strategies as st

from regspec.basics.tree import Text
from regspec.options.functions import FUNCTIONS

NUMERIC = st.sampled_from(["x", "z", "u", "w", "gap", "count"])
COLUMNS = NUMERIC | st.sampled_from(["g", "h", "yes", "`unit`"])
LITERALS = st.sampled_from(
    ["0", "1", "2", "0.5", "1e3", "1e308", "true", "FALSE", "NA", "Inf", '"a"', "'2020-01-02'", "[1, 2]", "[]"]
)
OPERATORS = st.sampled_from(["+", "-", "*", "/", "^", "**", ">", "<=", "==", "!=", "and", "|", "in"])
KEYWORDS = st.sampled_from(["", "", "", "", "by = ", "default = ", "min_valid = ", "labels = ", "closed = "])
WORDS = st.text(
    st.characters(exclude_categories=["Cs"]) | st.sampled_from(" #:'\"\\[]{},-`~\n"), max_size=12
) | st.sampled_from(["no", "010", "1e-3", "null", "~", "a: b", "- a"])
TEXT = WORDS.map(lambda text: str(Text(text)))


def _grow(inner):
    arguments = st.lists(st.builds("{}{}".format, KEYWORDS, inner), max_size=3).map(", ".join)
    return st.one_of(
        st.builds("({} {} {})".format, inner, OPERATORS, inner),
        st.builds("{} {} {}".format, inner, st.sampled_from("+-*/^"), inner),
        st.builds("({}{})".format, st.sampled_from(["-", "not ", "!"]), inner),
        st.builds("{}({})".format, st.sampled_from(sorted(FUNCTIONS)), inner | arguments),
        st.builds(
            "{}({}, {})".format,
            st.sampled_from(["cut", "quantile", "round", "coalesce", "row_sum", "case_when", "date"]),
            inner,
            inner,
        ),
        st.builds("if_else({}, {}, {})".format, inner, inner, inner),
    )


EXPRESSIONS = st.recursive(COLUMNS | LITERALS, _grow, max_leaves=6)
ARITHMETIC = st.recursive(
    NUMERIC | st.sampled_from(["2", "0.5"]),
    lambda inner: (
        st.builds("({} {} {})".format, inner, st.sampled_from("+-*/^"), inner)
        | st.builds("{}({})".format, st.sampled_from(["-", "abs", "center"]), inner)
    ),
    max_leaves=5,
)
VARIABLES = (
    COLUMNS | st.sampled_from(["log(x)", "poly(z, 2)", "ns(u, df = 3)", "factor(w)"]) | ARITHMETIC.map("I({})".format)
)
SIDES = st.recursive(
    VARIABLES,
    lambda inner: st.builds(
        str.format, st.sampled_from(["{} + {}", "{} + {}", "({}) * {}", "({}):{}", "({}) / {}"]), inner, inner
    ),
    max_leaves=9,
)
REMEDIES = st.sampled_from(
    [
        "robust_se",
        "robust_se { cluster = unit, type = CR1S }",
        "robust_se { order = t, lags = 1 + 1 }",
        "wls { variance = [x, g] }",
        "bootstrap { replicates = 20, strata = g }",
        "bootstrap { replicates = 20, resample = wild }",
        "permutation { replicates = 20 }",
        "transform { power = -1/3 }",
        "transform { outcome = boxcox }",
        "respecify { formula = . ~ . + t }",
        "glm { family = gamma }",
        "mixed { group = unit }",
        "robust_regression",
        "quantile",
        "gam { smooth = t }",
        "nonlinear { formula = y ~ a * x^b, start = { a = 1, b = 1 } }",
    ]
) | st.builds("exclude {{ cases = [1, '2'], reason = {} }}".format, WORDS.map(lambda text: str(Text("r" + text))))
COMMENTS = st.text(st.characters(min_codepoint=32, max_codepoint=126), max_size=8)


@st.composite
def specs(draw):
    """A valid spec less its data statement, and the comments in it."""
    lines = [
        f"model y ~ {draw(SIDES)}"
        + draw(st.sampled_from(["", " - 1", " { se = HC1 }", " {\n  weights = w\n  weight_type = precision\n}"]))
    ]
    lines += draw(
        st.lists(
            st.builds("let v = {} {{ reason = {} }}".format, ARITHMETIC, TEXT)
            | st.just("keep t > 2 & g in ['a', \"b\"]"),
            max_size=2,
        )
    )
    lines += draw(st.lists(st.builds("factor h {{ labels = [{}, {}] }}".format, TEXT, TEXT), max_size=1))
    lines += [f"remedy r{index} = {remedy}" for index, remedy in enumerate(draw(st.lists(REMEDIES, max_size=3)))]
    extras = [
        "seed 010",
        "confidence 0.9",
        "check variance { tests = white }",
        "check additivity",
        "check independence { order = t }",
        "figures { include = [] }",
        "claim Intercept > -1e9",
    ]
    lines += draw(st.lists(st.sampled_from(extras), unique=True, max_size=3)) + draw(
        st.lists(TEXT.map("title {}".format), max_size=1)
    )
    text, comments = [], []
    for line in "\n".join(draw(st.permutations(lines))).split("\n"):
        for form in draw(st.lists(st.sampled_from(["above", "beside", "apart"]), unique=True, max_size=2)):
            comments.append(f"# {len(comments)}: {draw(COMMENTS)}".rstrip())
            line = (
                f"{line} {comments[-1]}" if form == "beside" else f"{comments[-1]}\n{chr(10) * (form == 'apart')}{line}"
            )
        text.append(line)
    return "\n".join(text), comments
