"""The bases of every struct that is stored or printed as JSON."""

import msgspec


class Shape(msgspec.Struct, rename="camel", omit_defaults=True):
    pass


class FrozenShape(msgspec.Struct, rename="camel", omit_defaults=True, frozen=True):
    pass
