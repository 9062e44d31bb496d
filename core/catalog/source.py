"""A catalog's YAML, and the line that each part of it is on."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from ackord.contract.content import Path

MAX_BYTES = 1024 * 1024
_MAX_VALUES = 300_000
_MAX_DEPTH = 64


class Problem(NamedTuple):
    line: int
    code: str
    message: str


class NotYaml(Exception):
    def __init__(self, line: int, message: str) -> None:
        self.problem = Problem(line, "yaml", message)


class _JsonConstructor(SafeConstructor):
    """As in JSON, a key is always text, and so is what looks like a date."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        self.flatten_mapping(node)
        return {str(key.value): self.construct_object(value, deep=True) for key, value in node.value}


_JsonConstructor.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)
for _tag in ("binary", "set", "omap", "pairs"):
    _JsonConstructor.add_constructor(f"tag:yaml.org,2002:{_tag}", SafeConstructor.construct_undefined)


class Source:
    def __init__(self, text: str) -> None:
        yaml = YAML(typ="safe", pure=True)
        yaml.Constructor, yaml.allow_duplicate_keys = _JsonConstructor, True
        self._lines: dict[Path, int] = {}
        self.repeated_keys: list[Problem] = []
        self._values = 0
        try:
            if (root := yaml.compose(text)) is None:
                raise NotYaml(1, "the file is empty")
            self._index(root, (), 1)
            self.document: Any = yaml.constructor.construct_document(root)
        except MarkedYAMLError as error:
            line, problem = (
                (error.problem_mark or error.context_mark).line + 1,
                f"{error.context or ''} {error.problem}",
            )
            hint = "; indent with spaces" if "'\\t'" in problem else ""
            if (position := text.find("\N{NO-BREAK SPACE}")) >= 0:
                hint = f"; line {text.count(chr(10), 0, position) + 1} has a no-break space"
            raise NotYaml(line, problem.strip() + hint) from None
        except (YAMLError, ValueError) as error:
            raise NotYaml(text.count("\n", 0, getattr(error, "position", 0)) + 1, str(error).splitlines()[0]) from None
        except LookupError:
            raise NotYaml(1, "a value does not fit its !!tag") from None
        except RecursionError:
            raise NotYaml(1, f"it is nested over {_MAX_DEPTH} deep") from None
        _drop_empty_keys(self.document, levels=3)

    def line_of(self, path: Path) -> int:
        """Of the nearest part that exists."""
        path = tuple(map(str, path))
        return next(self._lines[path[:length]] for length in range(len(path), -1, -1) if path[:length] in self._lines)

    def _index(self, node: Node, path: Path, line: int) -> None:
        self._values += 1
        if len(path) > _MAX_DEPTH or self._values > _MAX_VALUES:
            raise NotYaml(line, f"with its aliases filled in, it is over {_MAX_DEPTH} deep or {_MAX_VALUES:,} values")
        if path in self._lines:
            message = f"{path[-1]} is already on line {self._lines[path]}"
            self.repeated_keys.append(Problem(line, "repeated-key", message))
            self._lines = {other: number for other, number in self._lines.items() if other[: len(path)] != path}
        self._lines[path] = line
        _join_surrogates(node)
        for name, place, child in _children(node):
            self._index(child, (*path, name), place.start_mark.line + 1)


def _join_surrogates(node: Node) -> Node:
    """In place. JSON writes an emoji as two escapes."""
    if isinstance(node.value, str):
        node.value = node.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return node


def _drop_empty_keys(value: Any, levels: int) -> None:
    """In an application or an event type, `description:` with nothing after it is no description."""
    for key, child in list(value.items()) if isinstance(value, dict) else ():
        if levels > 1:
            _drop_empty_keys(child, levels - 1)
        elif child is None:
            del value[key]


def _children(node: Node) -> Iterator[tuple[str, Node, Node]]:
    if isinstance(node, MappingNode):
        yield from ((str(_join_surrogates(key).value), key, value) for key, value in node.value)
    elif isinstance(node, SequenceNode):
        yield from ((str(index), item, item) for index, item in enumerate(node.value))
