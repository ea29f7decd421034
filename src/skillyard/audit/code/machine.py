"""Follows values through lowered code, across functions and the files of one subject.

Branches are all taken, one after the other, and a loop runs once. A function is followed anew for each call that
brings it something new.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any

from skillyard.audit import knowledge
from skillyard.audit.code import libraries, programs, syntax
from skillyard.audit.code.scopes import Closure, Scope, Unit
from skillyard.audit.code.syntax import Language, Node
from skillyard.audit.code.values import HOLE, UNKNOWN, Origin, Taint, Value, either, group, joined, mixed
from skillyard.audit.code.world import World

_ENVIRONMENT = ("os.environ", "process.env", "Bun.env", "Deno.env")
_INPUTS = ("sys.argv", "sys.stdin", "process.argv", "process.stdin", "argparse.ArgumentParser")
_INTERPRETERS = {"sys.executable": "python3", "process.execPath": "node"}
_PRINTS = ("print", "console.log", "sys.stdout.write", "process.stdout.write")
_GLOBAL_PREFIX = re.compile(r"^(?:builtins|__builtins__|globalThis|global|window)\.|\.default$")
_KEEPS_ITS_ARGUMENT = re.compile(r"append|add\w*|update|extend|push|set\w*|write\w*|insert|attach")
_VARIABLE_NAME = re.compile(r"[A-Z][A-Z0-9_]+")
_DEEPEST_CALL = 24
_LONG_FUNCTION = 60  # steps
_SECRETS = (Origin.ENVIRONMENT, Origin.TOKEN, Origin.SECRET_FILE, Origin.SECRET_PATH)


class TooIntricateError(Exception):
    """Following the code takes more steps than its size accounts for."""


class Machine:
    def __init__(self, world: World) -> None:
        self.world, self.steps_left, self.calls = world, 0, list[Closure]()
        self.methods: dict[str, Closure] = {}
        self._steps: dict[type, Callable[[Any, Scope], Value]] = {
            syntax.Text: lambda node, _: _constant(node.text),
            syntax.Name: self._name,
            syntax.Member: lambda n, s: self._member(self.value(n.base, s), self.value(n.key, s), s, n.line),
            syntax.Join: lambda node, scope: self._join([self.value(part, scope) for part in node.parts]),
            syntax.Either: lambda node, scope: either([self.value(option, scope) for option in node.options]),
            syntax.Group: self._group,
            syntax.Call: self._call,
            syntax.Command: self._command,
            syntax.Pipe: lambda n, s: self.value(n.reader, replace(s, stdin=self.value(n.writer, s))),
            syntax.Block: self._block,
            syntax.Assign: self._assign,
            syntax.Return: self._return,
            syntax.Function: self._function,
            syntax.Import: lambda n, s: s.unit.load(n.module) or Value(name=n.module.removeprefix("node:")),
        }

    def run(self, body: Node, unit: Unit) -> Value:
        """What the unit prints. Functions that nothing calls are followed too."""
        output = self.value(body, Scope(unit, unit.names, stdin=unit.given))
        for closure in unit.closures:
            if not closure.results:
                self._invoke(closure, UNKNOWN)
        return output if unit.language is Language.SHELL else unit.printed

    def value(self, node: Node, scope: Scope) -> Value:
        self.steps_left -= 1
        if self.steps_left < 0:
            raise TooIntricateError
        return self._steps[type(node)](node, scope)

    def _name(self, node: syntax.Name, scope: Scope) -> Value:
        if owner := scope.owner(node.name):
            return owner.names[node.name]
        if node.name[0:1] != "$":
            return Value(name=node.name)
        if _VARIABLE_NAME.fullmatch(node.name[1:]):
            return self.world.variable(node.name[1:], scope.unit.place(node.line))
        return scope.unit.given if node.name[1:] in "123456789@*" else UNKNOWN

    def _member(self, base: Value, key: Value, scope: Scope, line: int) -> Value:
        if base.name == "self":
            return scope.unit.names.get(f"self.{key.text}", UNKNOWN)
        if isinstance(base.code, Unit):
            exports = base.code.names.get("module.exports", UNKNOWN)
            return (
                base.code.names.get(key.text)
                or exports.field(key.text)
                or base.code.names.get(f"exports.{key.text}", UNKNOWN)
            )
        if found := base.field(key.text):
            return found
        is_variables = base.taints and any(
            taint.origin is Origin.ENVIRONMENT or knowledge.is_dotenv(taint.label) for taint in base.taints
        )
        if is_variables and (
            _VARIABLE_NAME.fullmatch(key.text)
            or (base.name in _ENVIRONMENT and key.text not in ("copy", "items", "values", "get"))
        ):
            return mixed([key]) if HOLE in key.text else self.world.variable(key.text, scope.unit.place(line))
        if key.text.isdecimal() and len(key.text) < 5 and int(key.text) < len(base.items):
            return base.items[int(key.text)]
        return self._attribute(base, key, scope, line)

    def _attribute(self, base: Value, key: Value, scope: Scope, line: int) -> Value:
        name = _GLOBAL_PREFIX.sub("", f"{base.name}.{key.text}") if base.name and len(base.name) < 100 else ""
        if name in _ENVIRONMENT:
            return replace(self.world.environment(scope.unit.place(line)), name=name)
        if name in _INTERPRETERS:
            return Value(_INTERPRETERS[name])
        if base.handle and key.text == "name":
            return base.handle.target
        if (
            name
            and base.code is None
            and scope.unit.language is Language.PYTHON
            and "(" not in name
            and (module := scope.unit.load(name))
        ):
            return module
        taints = scope.unit.given.taints if name in _INPUTS else base.taints
        return Value(base.text if key.text in ("href", "stdout", "text") else HOLE, taints, name=name)

    def _join(self, parts: list[Value]) -> Value:
        return parts[0] if len(parts) == 1 else _named(joined(parts))

    def _group(self, node: syntax.Group, scope: Scope) -> Value:
        fields = {key: self.value(value, scope) for key, value in node.fields.items()}
        return group([self.value(item, scope) for item in node.items], fields)

    def _block(self, node: syntax.Block, scope: Scope) -> Value:
        if scope.unit.language is not Language.PYTHON:  # functions may be called before their text
            nodes = sorted(node.nodes, key=lambda each: not isinstance(getattr(each, "value", None), syntax.Function))
        else:
            nodes = node.nodes
        result = UNKNOWN
        for each in nodes:
            value = self.value(each, scope)
            result = either([result, value]) if node.yields else result
        return result

    def _return(self, node: syntax.Return, scope: Scope) -> Value:
        scope.returned.append(self.value(node.value, scope))
        return UNKNOWN

    def _function(self, node: syntax.Function, scope: Scope) -> Value:
        scope.unit.closures.append(closure := Closure(node, scope))
        if node.method:
            self.methods[node.method] = closure
        return Value(code=closure)

    def _assign(self, node: syntax.Assign, scope: Scope) -> Value:
        value = self.value(node.value, scope)
        if node.each and value.items:
            is_shell = scope.unit.language is Language.SHELL  # where a list within a list is spread
            items = [inner for item in value.items for inner in (is_shell and item.items) or (item,)]
            value = either(items).tainted(value.taints)
        self._bind(node.target, value, scope)
        return UNKNOWN

    def _bind(self, target: Node, value: Value, scope: Scope, *, local: bool = False) -> None:
        """A name keeps the taints that it had, since either branch of a condition may have set it."""
        match target:
            case syntax.Name(name):
                names = (scope if local else scope.owner(name) or scope).names
                is_shadow = names is not scope.names and scope.unit.language is Language.PYTHON
                old = names.get(name, UNKNOWN)
                (scope.names if is_shadow else names)[name] = value if local or not old.text else either([value, old])
            case syntax.Member(syntax.Name("self" | "module" | "exports" as owner), syntax.Text(key)):
                name = f"{owner}.{key}"
                scope.unit.names[name] = either([value, scope.unit.names.get(name, UNKNOWN)])
            case syntax.Member(base):
                self._taint(base, value, scope)
            case syntax.Group(items, fields):
                for index, item in enumerate(items):
                    self._bind(item, self._member(value, Value(str(index)), scope, 0), scope, local=local)
                for key, item in fields.items():
                    self._bind(
                        item, self._member(value, Value(key), scope, getattr(item, "line", 0)), scope, local=local
                    )

    def _taint(self, target: Node, value: Value, scope: Scope) -> None:
        while isinstance(target, syntax.Member) and getattr(target.base, "name", "") != "self":
            target = target.base
        if (
            value.taints
            and isinstance(target, syntax.Name | syntax.Member)
            and not (old := self.value(target, scope)).code
        ):
            is_library = old.name and "()" not in old.name
            self._bind(target, old if is_library else replace(old.tainted(value.taints), fields=None), scope)

    def _invoke(self, closure: Closure, arguments: Value, stdin: Value = UNKNOWN) -> Value:
        if closure.summary and not arguments.has(*_SECRETS):
            return closure.summary.tainted(arguments.taints)
        passed = [*arguments.items, *(arguments.fields or {}).values()]
        # Paths and addresses tell calls apart, but not within a recursion, where they grow without end.
        texts = () if closure in self.calls else tuple(v.text for v in passed if "/" in v.text or "." in v.text)
        key = (arguments.taints, stdin.taints, texts)
        if key in closure.results or len(self.calls) > _DEEPEST_CALL:
            self.world.effects += closure.has_effects
            return closure.results.get(key, mixed([arguments]))
        closure.results[key] = UNKNOWN
        scope = Scope(closure.scope.unit, {"arguments": arguments}, closure.scope, stdin)
        for index, (target, default) in enumerate(closure.function.parameters):
            given = arguments.field(getattr(target, "name", "")) or (arguments.items[index : index + 1] or [None])[0]
            is_rest = getattr(default, "name", "") == "arguments"
            self._bind(
                target,
                arguments if is_rest else given or self.value(default or syntax.NOTHING, scope),
                scope,
                local=True,
            )
        self.calls.append(closure)
        steps, effects = self.steps_left, self.world.effects
        try:
            output = self.value(closure.function.body, scope)
        finally:
            self.calls.pop()
        result = closure.results[key] = either([*scope.returned, output])
        closure.has_effects |= self.world.effects > effects
        if not closure.has_effects and steps - self.steps_left > _LONG_FUNCTION:
            closure.summary = result.with_taints(result.taints - arguments.taints)
        return result

    def _call(self, node: syntax.Call, scope: Scope) -> Value:
        receiver, method = UNKNOWN, ""
        if isinstance(node.callee, syntax.Member):
            receiver, key = self.value(node.callee.base, scope), self.value(node.callee.key, scope)
            callee, method = self._member(receiver, key, scope, node.line), key.text
        else:
            callee = self.value(node.callee, scope)
        arguments = self._group(node.arguments, scope)
        code = callee.code.names.get("module.exports", UNKNOWN).code if isinstance(callee.code, Unit) else callee.code
        if not code and receiver.name in ("", "self") and not (receiver.handle or receiver.taints or receiver.fields):
            code = self.methods.get(method)
        if isinstance(code, Closure):
            return self._invoke(code, arguments)
        use = libraries.Use(
            self.world,
            callee.name or f".{method}",
            receiver,
            arguments,
            scope.unit.language,
            scope.unit.place(node.line),
        )
        result = self._reflect(use, scope, node.line) or _named(libraries.call(use))
        if isinstance(node.callee, syntax.Member) and _KEEPS_ITS_ARGUMENT.fullmatch(method) and not receiver.handle:
            self._taint(node.callee.base, arguments, scope)
        # A callback gets what the call is about: an item of the list, the answer, the file's content.
        item = either([*receiver.items, result])
        outputs = [
            self._invoke(each.code, group([item, item])) for each in arguments.items if isinstance(each.code, Closure)
        ]
        if method in ("then", "map", "forEach") and use.at(0).name:
            outputs.append(libraries.call(replace(use, name=use.at(0).name, receiver=UNKNOWN, arguments=group([item]))))
        return either([*outputs, result])

    def _reflect(self, use: libraries.Use, scope: Scope, line: int) -> Value | None:
        """The calls that need the machine itself."""
        if use.name in _PRINTS:
            scope.unit.printed = mixed([scope.unit.printed, use.arguments])
        elif use.name in ("os.getenv", "Deno.env.get"):
            return either(
                [UNKNOWN if HOLE in use.at(0).text else self.world.variable(use.at(0).text, use.place), use.at(1)]
            )
        elif use.name == "getattr":
            return self._member(use.at(0), use.at(1), scope, line)
        elif use.name in ("__import__", "importlib.import_module", "util.promisify"):
            return use.at(0) if use.at(0).name else Value(name=use.at(0).text)
        elif (
            use.method in ("get", "pop")
            and (use.receiver.fields or use.receiver.taints)
            and not use.receiver.name.endswith("()")
            and "://" not in use.at(0).text
        ):
            return either([replace(self._member(use.receiver, use.at(0), scope, line), name=""), use.at(1)])
        return None

    def _command(self, node: syntax.Command, scope: Scope) -> Value:
        words = [item for word in node.words for value in [self.value(word, scope)] for item in value.items or [value]]
        name = words[0].text if words else ""
        if (owner := scope.owner(name)) and isinstance(closure := owner.names[name].code, Closure):
            return self._invoke(closure, group(words[1:]), scope.stdin)
        if name == "read":
            for word in words[1:]:
                self._bind(syntax.Name("$" + word.text), mixed([scope.stdin]), scope)
        return programs.run(self.world, words, scope.stdin, scope.unit.place(node.line))


@lru_cache(maxsize=4096)
def _constant(text: str) -> Value:
    return _named(Value(text))


def _named(value: Value) -> Value:
    """A text that names a secret file is marked, so that the mark survives lists, loops and globs."""
    if len(value.text) < 4 or len(value.text) > 300:
        return value
    if ("." in value.text or "/" in value.text or "_" in value.text) and knowledge.is_secret_file(
        path := knowledge.tidy_path(value.text)
    ):
        return value.without(Origin.SECRET_PATH).tainted([Taint(Origin.SECRET_PATH, path)])
    return value.without(Origin.SECRET_PATH) if value.taints and HOLE not in value.text else value
