"""Shell, lowered. Redirections become the commands that do the same."""

from __future__ import annotations

import re
from collections.abc import Callable

from tree_sitter import Node as Tree

from skillyard.audit.code.syntax import (
    NOTHING,
    Assign,
    Block,
    Command,
    Either,
    Function,
    Group,
    Join,
    Language,
    Name,
    Node,
    Pipe,
    Program,
    Text,
)
from skillyard.audit.code.trees import children, line_of, parse, text_of

READ_FROM, WRITE_TO, SUBSTITUTE = "<", ">", "<()"
_BYTE = re.compile(r"\\(?:x([0-9a-fA-F]{2})|([0-7]{3}))")


def lower(source: str) -> Program:
    root = parse(source.replace("\r\n", "\n") + "\n", Language.SHELL)
    return Program(_node(root), is_whole=not root.has_error)


def unescaped(text: str) -> str:
    return _BYTE.sub(lambda match: chr(int(match[1], 16) if match[1] else int(match[2], 8)), text)


def _node(tree: Tree | None) -> Node:
    if tree is None:
        return NOTHING
    handler = _HANDLERS.get(tree.type)
    return handler(tree) if handler else Block(list(map(_node, children(tree))), yields=tree.type != "test_command")


def _quoted(tree: Tree, margin: int = 1) -> Node:
    """A string or a here-document: the text between its expansions is taken as it stands."""
    data, parts, position = tree.text or b"", list[Node](), margin
    for child in children(tree):
        if not child.type.endswith("_content"):
            parts += [_literal(data[position : child.start_byte - tree.start_byte]), _node(child)]
            position = child.end_byte - tree.start_byte
    parts.append(_literal(data[position : len(data) - margin]))
    return Join([part for part in parts if part != Text("")])  # so that "${list[@]}" has no empty items


def _literal(data: bytes) -> Node:
    return Text(re.sub(r'\\(["$`\\])', r"\1", data.decode(errors="replace")))


def _expansion(tree: Tree) -> Node:
    parts = children(tree)
    name = re.match(r"\$\{?!?(\w+|[@*])", text_of(tree))
    variable = Name("$" + name[1], line_of(tree)) if name else NOTHING
    has_default = len(parts) > 1 and re.match(r"\$\{\w+:?[-=]", text_of(tree))
    return Either([variable, Join(list(map(_node, parts[1:])))]) if has_default else variable


def _command(tree: Tree) -> Node:
    parts = children(tree)
    words = [
        _node(part) for part in parts if part.type != "variable_assignment" and not part.type.endswith("_redirect")
    ]
    command = _redirected(Command(words, line_of(tree)), parts)
    assignments = [_node(part) for part in parts if part.type == "variable_assignment"]
    return Block([*assignments, command], yields=True) if assignments else command


def _statement(tree: Tree) -> Node:
    body = tree.child_by_field_name("body")
    # The grammar hangs the redirection of `a && b > c` on the list, though it is b's.
    if body and body.type == "list" and (parts := children(body)):
        return Block([*map(_node, parts[:-1]), _redirected(_node(parts[-1]), children(tree))], yields=True)
    return _redirected(_node(body), children(tree))


def _redirected(node: Node, parts: list[Tree]) -> Node:
    outputs = []
    for part in parts:
        targets = part.children_by_field_name("destination")
        if part.type == "file_redirect" and targets:
            if isinstance(node, Command):
                node.words += map(_node, targets[1:])
            operator = text_of(part)[: targets[0].start_byte - part.start_byte]
            if "<" in operator and ">" not in operator:
                node = Pipe(Command([Text(READ_FROM), _node(targets[0])], line_of(part)), node)
            elif not operator.startswith("2") and not re.fullmatch(
                r"\d|-|/dev/(?:null|std\w+|tty)", text_of(targets[0])
            ):
                outputs.append(Command([Text(WRITE_TO), _node(targets[0])], line_of(part)))
        elif part.type == "herestring_redirect":
            node = Pipe(Join(list(map(_node, children(part)))), node)
        elif part.type == "heredoc_redirect":
            node = _with_document(node, part)
    for output in outputs:
        node = Pipe(node, output)
    return node


def _with_document(node: Node, redirect: Tree) -> Node:
    """What follows `<<END` on its line is inside the redirection in the tree."""
    parts = children(redirect)
    body = next((part for part in parts if part.type == "heredoc_body"), None)
    # The newline keeps the document's lines in step with the file's.
    node = _redirected(Pipe(Join([Text("\n"), _quoted(body, 0)]) if body else NOTHING, node), parts)
    for part in parts:
        if part.type == "pipeline":
            node = _pipeline(part, node)
        elif not part.type.startswith("heredoc_") and not part.type.endswith("_redirect"):
            node = Block([node, _node(part)], yields=True)
    return node


def _pipeline(tree: Tree, node: Node | None = None) -> Node:
    for stage in map(_node, children(tree)):
        node = Pipe(node, stage) if node else stage
    return node or NOTHING


def _assignment(tree: Tree) -> Node:
    name = re.match(r"\w*", text_of(tree))
    return Assign(Name(f"${name[0] if name else ''}"), _node(tree.child_by_field_name("value")))


def _declaration(tree: Tree) -> Node:
    is_listing = text_of(tree).split() in (["export"], ["export", "-p"], ["declare", "-x"], ["declare", "-p"])
    return Command([Text("env")], line_of(tree)) if is_listing else Block(list(map(_node, children(tree))))


def _loop(tree: Tree) -> Node:
    variable = Name("$" + text_of(tree.child_by_field_name("variable")))
    values = Group(list(map(_node, tree.children_by_field_name("value"))))
    return Block([Assign(variable, values, each=True), _node(tree.child_by_field_name("body"))], yields=True)


def _function(tree: Tree) -> Node:
    parameters: list[tuple[Node, Node | None]] = [(Name(f"${number}"), None) for number in range(1, 7)]
    parameters += [(Name(name), Name("arguments")) for name in ("$@", "$*")]
    return Assign(
        Name(text_of(tree.child_by_field_name("name"))), Function(parameters, _node(tree.child_by_field_name("body")))
    )


_HANDLERS: dict[str, Callable[[Tree], Node]] = {
    **dict.fromkeys(("word", "number"), lambda tree: Text(re.sub(r"\\(.)", r"\1", text_of(tree)))),
    "raw_string": lambda tree: Text(text_of(tree)[1:-1]),
    "ansi_c_string": lambda tree: Text(unescaped(text_of(tree)[2:-1])),
    "string": _quoted,
    **dict.fromkeys(("concatenation", "command_name"), lambda tree: Join(list(map(_node, children(tree))))),
    **dict.fromkeys(("simple_expansion", "expansion"), _expansion),
    "process_substitution": lambda t: Pipe(
        Block(list(map(_node, children(t))), yields=True), Command([Text(SUBSTITUTE)], line_of(t))
    ),
    "array": lambda tree: Group(list(map(_node, children(tree)))),
    "command": _command,
    "redirected_statement": _statement,
    "pipeline": _pipeline,
    "variable_assignment": _assignment,
    "declaration_command": _declaration,
    "for_statement": _loop,
    "function_definition": _function,
}
