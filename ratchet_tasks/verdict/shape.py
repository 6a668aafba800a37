"""The bases of every struct that is stored or printed as JSON."""

import msgspec


class Shape(msgspec.Struct, rename="camel", omit_defaults=True, gc=False):
    """A struct whose JSON has camel-case keys and no defaults.

    What JSON can hold has no cycle, so the garbage collector need not visit it.
    """


class FrozenShape(msgspec.Struct, rename="camel", omit_defaults=True, frozen=True):
    """A `Shape` that can't be changed."""
