"""A fit as the checks, the judgements and the figures see it, and how a `model` statement becomes one."""
