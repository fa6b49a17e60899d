"""---
title: Arguments
description: The signature of every public name, read from the code whenever the book is built.
toc-depth: 3
---"""

import inspect
import re

from fastcore.docments import docments

import survtl as st
from survtl.models.base import SurvivalModel


def arguments(function):
    "The arguments of `function`, with their defaults but not their types."
    declared = inspect.signature(function).parameters.values()
    return [a.replace(annotation=a.empty) for a in declared if a.name != "self"]


def call(name, function):
    "How `function` is called, on one line."
    return re.sub(r"=<[^>]*>", "=...", f"{name}{inspect.Signature(arguments(function))}")


def members(owner):
    "The methods and properties that `owner` describes. Those of all models are listed once."
    is_model = issubclass(owner, SurvivalModel) and owner is not SurvivalModel
    parents = [owner] if is_model else owner.__mro__[::-1]
    for parent in parents:
        for name, member in vars(parent).items() if "survtl" in parent.__module__ else ():
            if not name.startswith(("_", "set_")) and hasattr(member, "__get__") and member.__doc__:
                value = getattr(parent, name)
                yield call(name, value) if callable(value) else name, inspect.getdoc(value)


def table(heading, rows):
    "Rows of code and its meaning, under `heading`."
    if lines := [f"| `{code}` | {' '.join(text.split())} |" for code, text in rows]:
        print(f"| {heading} | meaning |", "|--|----|", *lines, "", sep="\n")


def entry(name, thing):
    "The section on one function or class."
    print(f"### {name} {{#py-{name}}}\n")
    has_call = thing is not SurvivalModel and not name.endswith(("Error", "Warning"))
    if has_call:
        print(f"```{{.python .signature}}\n{call(name, thing)}\n```\n")
    exported = inspect.getsource(inspect.getmodule(thing))
    chapter = re.search(r"File to edit: \S*?nbs(\S+\.ipynb)", exported)[1]
    print(inspect.getdoc(thing), f"[The code]({chapter}#py-{name})", sep="\n\n", end="\n\n")
    if has_call:
        comments = docments(thing, returns=False)
        described = [a for a in arguments(thing) if comments.get(a.name)]
        table("argument", [(a, comments[a.name]) for a in described])
    if inspect.isclass(thing):
        table("member", members(thing))


PARTS = {
    "models": "Models",
    "data": "Data",
    "evaluation": "Evaluation",
    "core": "The solver and statistics",
    "analysis": "Whole analyses",
}
public = {"SurvivalModel": SurvivalModel} | {name: getattr(st, name) for name in st._HOME}
for package, title in PARTS.items():
    print(f"## {title}\n")
    for name, thing in public.items():
        home = thing.__module__.split(".")[1]
        if package == (home if home in PARTS else "analysis"):
            entry(name, thing)
