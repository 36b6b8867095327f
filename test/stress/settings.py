"""The constants and types that a kernel names: how each is defined, and how a user changes it after the rewrite."""

import re
from dataclasses import dataclass

MACROS = {
    "macro": "#define {name} {value}",
    "option": "#ifndef {name}\n#define {name} {value}\n#endif",
}
# A template's argument is a constant of its own, so that one edit changes every launch and instantiation.
NUMBERS = MACROS | {
    "constexpr": "constexpr int {name} = {value};",
    "enumerator": "enum {{ {name} = {value} }};",
    "member": "struct {name}_config {{ static constexpr int value = {value}; }};",
    "constexpr from a macro": "#define {name}_VALUE {value}\nconstexpr int {name} = {name}_VALUE;",
    "template argument": "constexpr int k{name} = {value};",
}
TYPES = MACROS | {
    "alias": "using {name} = {value};",
    "typedef": "typedef {value} {name};",
    "template argument": "using k{name} = {value};",
}


@dataclass(frozen=True)
class Setting:
    name: str
    style: str
    value: int | str
    # Its value in the changed build, if that is another.
    later: int | str | None = None

    @property
    def is_type(self) -> bool:
        return self.name == "T"


class Settings:
    """Those of one kernel. Its code uses their plain names, and `spell` turns those into what the file has."""

    def __init__(self, number: int, settings: list[Setting]) -> None:
        self.number = number
        self.all = list({each.name: each for each in settings}.values())
        self.changed = [each for each in self.all if each.later is not None]
        self.parameters = [each for each in self.all if each.style == "template argument"]
        declared = ", ".join(f"{'class' if each.is_type else 'int'} {each.name}" for each in self.parameters)
        self.template = f"template <{declared}> " if declared else ""
        self.arguments = f"<{', '.join(each.name for each in self.parameters)}>" if declared else ""

    def declared_name(self, setting: Setting) -> str:
        """A macro has no namespace to keep it from the file's other kernels."""
        is_macro = "#define" in (NUMBERS | TYPES)[setting.style]
        return f"{setting.name}_{self.number}" if is_macro else setting.name

    def definition(self, setting: Setting, value: int | str | None) -> str:
        pattern = (TYPES if setting.is_type else NUMBERS)[setting.style]
        return pattern.format(name=self.declared_name(setting), value=value)

    def definitions(self) -> list[str]:
        named = [each for each in self.all if each in self.changed or each not in self.parameters]
        return [self.definition(each, each.value) for each in named]

    def outside(self, code: str, **arguments: str) -> str:
        """Puts the template's arguments in the place of its parameters."""
        for each in self.parameters:
            argument = f"k{each.name}" if each in self.changed else arguments.get(each.name, str(each.value))
            code = re.sub(rf"\b{each.name}\b", argument, code)
        return code

    def spell(self, code: str) -> str:
        for each in self.all:
            name = f"{each.name}_config::value" if each.style == "member" else self.declared_name(each)
            code = re.sub(rf"\b{each.name}\b", name, code)
        return code

    def later_flags(self) -> list[str]:
        return [f"-D{self.declared_name(each)}={each.later}" for each in self.changed if each.style == "option"]

    def edit(self, text: str) -> str:
        """Changes the definitions, in the original or in its rewrite."""
        for each in self.changed:
            if each.style != "option":
                before, found, after = text.partition(self.definition(each, each.value))
                if not found:
                    raise LookupError(f"the definition of {each.name} is gone from kernel{self.number}")
                text = before + self.definition(each, each.later) + after
        return text
