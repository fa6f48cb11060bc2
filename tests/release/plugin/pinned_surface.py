"""Describes the public Python names as a set of facts, each a line that a later version must keep.

Run as a program in a deployment's folder, it prints them as JSON.
"""

import dataclasses
import enum
import importlib
import inspect
import json

PACKAGES = ("supervisor", "scrapers", "scrapers.boards", "curation")
NEVER_CONSTRUCTED = ("Run", "Item")
VARYING = ("base_url", "url", "database", "user_agent")  # with a port, a path or the version
PLAIN = (bool, int, float, str, type(None))


def _show(value):
    if isinstance(value, int | float) and not isinstance(value, bool):
        return repr(float(value))
    if isinstance(value, PLAIN) or value in ((), [], {}):
        return json.dumps(value)
    return value.__name__ if isinstance(value, type) else f"a {type(value).__name__}"


def _of_signature(path, function):
    """A new parameter adds facts. A new required one changes the list that none may go beyond."""
    required = []
    for position, p in enumerate(inspect.signature(function).parameters.values()):
        if p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD):
            yield f"{path}() takes {p.kind.description}"
            continue
        if p.kind is not p.KEYWORD_ONLY:
            yield f"{path}() takes {p.name} at {position}"
        if p.kind is not p.POSITIONAL_ONLY:
            yield f"{path}() takes {p.name} by name"
        if p.default is p.empty:
            required.append(p.name)
        else:
            yield f"{path}() has {p.name} = {_show(p.default)}"
    yield " ".join([f"{path}() requires:", *required])


def _is_ours(kind):
    return kind.__module__.partition(".")[0] in PACKAGES


def _of_class(path, kind, public):
    for base in kind.__mro__[1:]:
        if base in public or base.__module__ in ("builtins", "concurrent.futures._base"):
            yield f"{path} is a {base.__name__}"
    if issubclass(kind, enum.Enum):
        yield from (f"{path}.{member.name} = {member.value}" for member in kind)
        return
    ours = [vars(base) for base in kind.__mro__ if _is_ours(base)]
    if dataclasses.is_dataclass(kind):
        yield f"{path} is a dataclass"
        yield from (f"{path}.{field.name}" for field in dataclasses.fields(kind))
    constructed = any("__init__" in own or "__struct_fields__" in own for own in ours)
    if constructed and kind.__name__ not in NEVER_CONSTRUCTED:
        yield from _of_signature(path, kind)
    if abstract := getattr(kind, "__abstractmethods__", None):
        yield " ".join([f"{path} subclass requires:", *sorted(abstract)])
    for name in {name for own in ours for name in own if not name.startswith("_")}:
        member = getattr(kind, name)
        yield f"{path}.{name}"
        if inspect.isfunction(member):
            yield from _of_signature(f"{path}.{name}", member)
        elif isinstance(member, (*PLAIN, tuple)):
            yield f"{path}.{name} = {_show(member)}"


def of_packages():
    modules = [importlib.import_module(package) for package in PACKAGES]
    names = {f"{m.__name__}.{name}": getattr(m, name) for m in modules for name in m.__all__}
    facts = set(names)
    for path, value in names.items():
        if isinstance(value, type) and path != "supervisor.step":
            facts.update(_of_class(path, value, list(names.values())))
        elif callable(value):
            facts.update(_of_signature(path, value))
    return facts


def of_objects(objects, *, values=False):
    facts = set()
    for path, thing in objects.items():
        for name in dir(thing):
            if name.startswith("_") or hasattr(TimeoutError, name):
                continue
            member = getattr(thing, name)
            facts.add(f"{path}.{name}")
            if inspect.ismethod(member):
                facts.update(_of_signature(f"{path}.{name}", member))
            elif values and isinstance(member, PLAIN) and name not in VARYING:
                facts.add(f"{path}.{name} = {_show(member)}")
    return sorted(facts)


def of_deployment():
    """What users are handed outside a run, with the default of every key."""
    import scrapers
    import supervisor

    with open("stepclock.toml") as whole, open("defaults.toml", "w") as defaults:
        defaults.writelines(line for line in whole if not line.startswith("retention"))
    config = supervisor.load_config("defaults.toml")
    settings = {"config": config}
    for section in ("limits", "logs", "metrics", "notify"):
        settings[f"config.{section}"] = getattr(config, section)
    for name in ("hello", "germany", "mine", "food"):
        job = supervisor.load_job(config, name)
        settings[f"{job.settings.kind} settings"] = job.settings
    settings["curate settings.model"] = job.settings.model
    found = scrapers.scrape("https://job-boards.greenhouse.io/acme")
    handed = {
        "Job instance": supervisor.Job("name", job.settings, config),
        "scrape()": found,
        "scrape().postings[0]": found.postings[0],
        "StepTimeout instance": supervisor.StepTimeout("step", 1),
        "ChildCrashed instance": supervisor.ChildCrashed("message", 1),
        "HostError instance": supervisor.HostError("message"),
    }
    return {*of_objects(settings, values=True), *of_objects(handed)}


if __name__ == "__main__":
    print(json.dumps(sorted(of_packages() | of_deployment())))
