"""The public surface as plain data, for comparison with what each release offered."""

import inspect
from importlib import import_module

import pydantic
import typer
from released_kit import plain

import fastcog
from fastcog.cli import app

MODULES = "", ".theory", ".baselines", ".plots", ".animation"


def public_names(module):
    return getattr(module, "__all__", None) or [name for name in vars(module) if name[0] != "_"]


def offered(suffix, name):
    module = import_module("fastcog" + suffix)
    assert name in public_names(module)
    return getattr(module, name)


def parameters(function):
    """Each parameter's kind, its position if it can be given by one, and its default."""
    found = {}
    for index, (name, given) in enumerate(inspect.signature(function).parameters.items()):
        found[name] = {"by_name": given.kind != given.POSITIONAL_ONLY}
        if given.kind == given.VAR_KEYWORD:
            found[name] = {"any_keyword": True, "optional": True}
        elif given.kind != given.KEYWORD_ONLY:
            found[name]["position"] = index
        if given.default is not given.empty:
            found[name]["optional"] = True
            if isinstance(given.default, str | float | int | tuple | None):
                found[name]["default"] = given.default
    return plain(found)


def members(thing):
    """The attributes of a class or an instance, with the parameters of its methods."""
    inherited = dir(pydantic.BaseModel) + dir(tuple) + dir(Exception)
    found = {}
    for name in dir(thing):
        if name[0] != "_" and (name not in inherited or name in getattr(thing, "_fields", ())):
            member = inspect.getattr_static(thing, name, None)
            method = inspect.isfunction(member) or isinstance(member, classmethod)
            found[name] = parameters(getattr(thing, name)) if method else {}
    return found | {"tuple": {name: i for i, name in enumerate(getattr(thing, "_fields", ()))}}


def described(thing):
    if not callable(thing) or thing is fastcog.InputError:
        return {"parameters": {}}
    found = {"parameters": parameters(thing)}
    return found | ({"members": members(thing)} if inspect.isclass(thing) else {})


def commands():
    group = typer.main.get_command(app)
    return {name: _flags(command) for name, command in {"": group, **group.commands}.items()}


def _flags(command):
    found, position = {}, 0
    for given in command.params:
        about = {} if given.required else {"optional": True}
        if given.param_type_name == "argument":
            found[f"argument {position}"] = about | {"many": given.nargs == -1}
            position += 1
            continue
        about |= {"switch": given.is_flag, "many": given.multiple}
        if not given.required and given.default is not None:
            about["default"] = str(given.default)
        found |= dict.fromkeys(given.opts, about)
    return found


def keys(value):
    """The keys of JSON, at every depth. A list of objects has the keys of them all."""
    if isinstance(value, list):
        return {name: inner for item in value for name, inner in keys(item).items()}
    return {name: keys(item) for name, item in value.items()} if isinstance(value, dict) else {}


def task_fields(name):
    task = fastcog.get_task(name)
    names = "name", "params", "actions", "variables", "scale"
    return plain({name: getattr(task, name) for name in names} | {"success": vars(task.success)})
