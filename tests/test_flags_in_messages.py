"""No message names a flag that does not exist."""

import argparse
import ast
import re
from pathlib import Path

import pytest

import hf_lld
from hf_lld.cli import dataset_script
from hf_lld.cli.main import build_parser

SOURCES = sorted(Path(hf_lld.__file__).parent.rglob("*.py"))
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z0-9-]*[a-z0-9]")


def flags_of(parser):
    flags = set()
    for action in parser._actions:
        flags.update(action.option_strings)
        if isinstance(action, argparse._SubParsersAction):
            flags.update(*map(flags_of, action.choices.values()))
    return flags


def nodes(kind):
    for path in SOURCES:
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, kind):
                yield f"{path.name}:{node.lineno}", node


def builds_a_flag_in_prose(node):
    """Whether it has words, and then two hyphens with a value put in before the flag's name is complete."""
    parts = [part.value if isinstance(part, ast.Constant) else "\0" for part in node.values]
    return bool(re.search(r"\s--([a-z-]*-)?\0", "".join(parts)))


def test_every_flag_in_the_source_is_one_that_a_command_takes():
    known = flags_of(build_parser())
    known.update(*(flags_of(dataset_script._parser(name)) for name in dataset_script.CORPORA))
    strings = [(place, node.value) for place, node in nodes(ast.Constant) if isinstance(node.value, str)]
    assert [(place, flag) for place, text in strings for flag in FLAG.findall(text) if flag not in known] == []


def test_no_message_puts_a_flag_together_where_the_first_test_cannot_see_it():
    assert [place for place, node in nodes(ast.JoinedStr) if builds_a_flag_in_prose(node)] == []


@pytest.mark.parametrize(("source", "is_built"), [('f"Use --{role}-column."', True), ('f"Use --test {name}."', False)])
def test_a_flag_that_is_put_together_is_seen(source, is_built):
    assert builds_a_flag_in_prose(ast.parse(source, mode="eval").body) == is_built
