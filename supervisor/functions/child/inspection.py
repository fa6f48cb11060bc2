"""Imports a job's functions for `check` and `doctor`, and calls none of them."""

from supervisor.functions.child import loading
from supervisor.functions.child.failures import vital_step
from supervisor.functions.protocol import IMPORT, Program


def inspect_code(program: Program) -> list[str]:
    """Each function's signature, as far as the job uses it. Raises `ChildUnfit`."""
    with vital_step(IMPORT, program.clocks.setup):
        loading.enter(program)
        functions = list(loading.load_code(program))
        if program.items_function:
            functions.append(loading.load_items_function(program.items_function, program))
    return [
        f"{'async ' if found.is_async else ''}{found.reference}({', '.join(found.wants)})"
        for found in functions
        if found
    ]
