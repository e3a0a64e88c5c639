"""One value as it was read from a text."""

from dataclasses import dataclass, field

from .fix import Fix, grade_of


@dataclass(eq=False)
class Node:
    """A key or a value, and where it stands in the text."""

    start: int
    end: int
    value: object = None
    # Its container and its index among the children there; None for the root.
    place: tuple | None = None

    def walk(self):
        yield self


@dataclass(eq=False)
class Container(Node):
    is_object: bool = False
    # An object's children are its keys and its values, in turn.
    children: list = field(default_factory=list)

    @property
    def keys(self):
        return self.children[::2] if self.is_object else []

    @property
    def items(self):
        return self.children[1::2] if self.is_object else self.children

    def walk(self):
        yield self
        for child in self.children:
            yield from child.walk()


def data_of(node):
    if not isinstance(node, Container):
        return node.value
    items = [data_of(item) for item in node.items]
    return dict(zip(map(data_of, node.keys), items, strict=True)) if node.is_object else items


def path_of(place):
    """The keys and indexes that lead to a place. A key has the path of its value."""
    if place is None:
        return ()
    container, index = place
    if index >= len(container.children):
        return ()
    step = container.keys[index // 2].value if container.is_object else index
    return (*path_of(container.place), step)


@dataclass
class Reading:
    # None when all of the value was withheld.
    root: Node | None
    fixes: list[Fix]
    start: int
    end: int

    @property
    def data(self):
        return data_of(self.root) if self.root else None

    @property
    def span(self):
        return self.start, self.end

    @property
    def kinds(self):
        return {fix.kind for fix in self.fixes}

    @property
    def grade(self):
        return grade_of(self.kinds)

    @property
    def is_number(self):
        return type(self.data) in (int, float)
