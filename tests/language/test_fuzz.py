"""Whatever the input, the outcome is a result or a regspec error."""

from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from regspec import language
from regspec.basics.errors import RegspecError
from regspec.language.expressions import expression
from regspec.language.nodes import Scalar
from regspec.parallel.work import Work
from regspec.render.outputs import outputs
from regspec.render.terminal.messages import add_error
from regspec.render.terminal.page import Page, recording
from regspec.render.terminal.summary import add_summary
from regspec.results import Results
from tests.language.strategies import EXPRESSIONS, specs
from tests.support import EXAMPLES, SIMULATED, analyse

PIECES = st.sampled_from(
    [*"(){}[]=,~:^*-.\"'`#\n\t &!|>%\\\0é", "- ", ": ", "&a ", "*a", "null", "model", "1e999", "? "]
)


@st.composite
def mutated(draw, originals):
    text = draw(originals)
    for _ in range(draw(st.integers(1, 4))):
        start, other = (draw(st.integers(0, len(text))) for _ in range(2))
        text = (
            text[:start]
            + draw(PIECES | st.just("") | st.just(text[other : other + 12]))
            + text[start + draw(st.integers(0, 8)) :]
        )
    return text


def answer(action):
    page = Page(recording())
    try:
        if (analysis := action()) is not None:
            add_summary(page, Results.from_json(analysis.results.to_json()), "spec", False)
            assert "report.html" in outputs(analysis, {"regspec": "1"}, False, None, Work(1))
    except RegspecError as error:
        add_error(page, error)
    assert "\x1b" not in page.plain()


def uncommented(path):
    return "\n".join(
        line for line in path.read_text(encoding="utf-8").splitlines() if line and not line.strip().startswith("#")
    )


@given(st.data(), st.sampled_from(EXAMPLES))
def test_mutated_examples(data, path):
    text = data.draw(mutated(st.just(uncommented(path))))
    answer(lambda: language.parse(text, path.name) and None)


@given(
    EXPRESSIONS,
    st.sampled_from(
        [
            "let v = {}\nmodel y ~ v",
            "keep {}\nmodel y ~ x",
            "model I({}) ~ x",
            "model y ~ x\nremedy r = wls {{ weights = {} }}",
        ]
    ),
)
def test_expressions(text, spec):
    answer(lambda: analyse(spec.format(text)))


@given(specs())
def test_generated_specs(spec):
    answer(lambda: analyse(spec[0]))


@given(mutated(st.just(b"".join(SIMULATED.splitlines(keepends=True)[:12]).decode())))
def test_mutated_data(content):
    answer(lambda: analyse("model y ~ x + g", content, "id = t"))


@given(EXPRESSIONS)
def test_an_expression_reads_back_from_its_own_text(text):
    def parsed(text):
        return expression(Scalar(text, language.parse('data "d"\nmodel y ~ x', "a.regspec").data.position))

    with suppress(RegspecError):
        tree = parsed(text)
        assert parsed(str(tree)) == tree
