"""A YAML file of settings, in which each mistake can be given its line."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from warmsight.datasets.parsing import read_text
from warmsight.errors import InputError, UsageError
from warmsight.frames.sources import public_name

KEPT_TAGS = ("tag:yaml.org,2002:null", "tag:yaml.org,2002:merge")


class _TextLoader(yaml.SafeLoader):
    """Leaves values as text, so that a camera may be called `01` or `no`, and refuses a repeated key."""

    yaml_implicit_resolvers = {
        first: [(tag, pattern) for tag, pattern in resolvers if tag in KEPT_TAGS]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen = super().compose_mapping_node(anchor), set()
        for key, value in node.value:
            if node.flow_style and value.value == "" and not value.style:  # the key may be half a password
                problem = "in braces, each key needs a value, and a value with a comma needs quotes"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    problem = f"{public_name(key.value)} stands twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return node


class PlacedYaml:
    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise UsageError(f"there is no file {public_name(str(path))}; give a YAML file of cameras")
        self.path = path
        try:
            loader = _TextLoader(read_text(path))
            self._root = loader.get_single_node()
            self.content = self._root and loader.construct_document(self._root)
        except InputError as error:
            raise UsageError(str(error)) from None
        except yaml.MarkedYAMLError as error:  # its full text quotes the line, which may hold a password
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise UsageError(f"{path}, line {line}: this is not valid YAML ({error.problem})") from None
        except (yaml.YAMLError, ValueError, RecursionError):
            raise UsageError(f"{path}: this is not valid YAML") from None

    def describe(self, keys: Sequence[str | int], problem: str) -> str:
        """The problem, after the file, the line and the keys that lead to it."""
        node, line = self._root, 1
        for key in keys:
            if isinstance(node, yaml.SequenceNode) and isinstance(key, int) and key < len(node.value):
                node = node.value[key]
                line = node.start_mark.line + 1
            elif isinstance(node, yaml.MappingNode):
                for name, value in node.value:
                    if name.value == key:
                        node, line = value, name.start_mark.line + 1
        place = ".".join(public_name(key) for key in keys if isinstance(key, str))
        return ": ".join(filter(None, [f"{self.path}, line {line}", place, problem]))
