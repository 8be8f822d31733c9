"""The description of each key, which the models hold as a string beneath it."""

import ast
import inspect
import sys
from functools import cache
from itertools import pairwise

from typing_extensions import is_typeddict


def descriptions(model: type) -> dict[str, str]:
    """By key, the inherited ones included."""
    bases = filter(is_typeddict, getattr(model, "__orig_bases__", ()))
    inherited = {key: text for base in bases for key, text in descriptions(base).items()}
    return inherited | _in_module(model.__module__)[model.__name__]


@cache
def _in_module(name: str) -> dict[str, dict[str, str]]:
    classes = (node for node in ast.parse(inspect.getsource(sys.modules[name])).body if isinstance(node, ast.ClassDef))
    return {
        model.name: {
            ast.unparse(field.target): " ".join(ast.literal_eval(text.value).split())
            for field, text in pairwise(model.body)
            if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr)
        }
        for model in classes
    }
