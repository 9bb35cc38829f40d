"""Tell an expression that starts with a minus sign from an option."""

from typing import Any

from typer.core import TyperCommand, TyperOption

_ARGUMENTS = 2


class TakesExpression(TyperCommand):
    """A command whose second argument is an expression.

    Left alone, the parser would read `-cost` as the expression `-c`, with the option `-o st`.
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        own = (x for x in self.get_params(ctx) if isinstance(x, TyperOption))
        has_value = {name: not x.is_flag for x in own for name in x.opts}
        options: list[str] = []
        loose: list[str] = []
        literal: list[str] = []
        pending = iter(args)
        for word in pending:
            if word == "--":
                literal += pending
            elif has_value.get(word):
                if (value := next(pending, None)) is None:
                    return super().parse_args(ctx, [word])  # It says that the value is missing.
                options += [word, value]
            else:
                is_option = word.startswith("--") and word.partition("=")[0] in has_value
                (options if is_option else loose).append(word)
        # A word such as -out.tex is an option only if the arguments are there without it.
        for word in [x for x in loose if x.startswith("-o")][::-1]:
            if len(loose) + len(literal) > _ARGUMENTS:
                loose.remove(word)
                options.append(word)
        return super().parse_args(ctx, [*options, "--", *loose, *literal])
