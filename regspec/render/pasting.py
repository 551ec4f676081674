"""A suggested remedy as one line of a spec."""

import re

from regspec.basics.tree import Text
from regspec.results import Advice


def pasteable(advice: Advice, yaml: bool) -> str:
    if not yaml:
        options = ", ".join(f"{key} = {value}" for key, value in advice.options.items())
        return f"remedy {advice.name} = {advice.method}" + f" {{ {options} }}" * bool(options)
    # Lists and quoted text read the same in both syntaxes. Any other punctuation needs quotes in YAML.
    values = {
        key: value if re.fullmatch(r'\w+|[\["].*', value) else str(Text(value)) for key, value in advice.options.items()
    }
    options = "".join(f", {key}: {value}" for key, value in values.items())
    return f"{advice.name}: " + (f"{{method: {advice.method}{options}}}" if options else advice.method)
