"""Prints a file that defines every name of a header as a macro, includes the header, and checks the macros after it."""

import re
import sys
from pathlib import Path

# The language's and the platform's own words, and the project's prefix.
NOT_THE_USERS = re.compile(
    r"__\w*|_Pragma|MEMLIFT\w*|memlift\w*|CUDA_VERSION|memcpy|threadIdx|blockIdx|blockDim|dim3|uint3|defined|alignas|alignof"
    r"|asm|auto|bool|char|class|const|const_cast|constexpr|decltype|delete|else|enum|explicit|extern|false|for|if|inline|int|long"
    r"|mutable|namespace|nullptr|operator|private|protected|public|reinterpret_cast|return|short|sizeof|static|static_assert"
    r"|continue|static_cast|struct|template|this|true|typename|union|unsigned|using|void|volatile|while"
)

code = re.sub(r'//.*|"(\\.|[^"\\\n])*"', "", Path(sys.argv[1]).read_text())
names = sorted({name for name in re.findall(r"\b[A-Za-z_]\w*", code) if not NOT_THE_USERS.fullmatch(name)})
for number, name in enumerate(names):
    print(f"#define {name} {number}")
print(f'#include "{sys.argv[1]}"')
for number, name in enumerate(names):
    print(f'static_assert({name} == {number}, "");\n#undef {name}')
