"""Runs the script of a workflow's step as GitHub does: step.py WORKFLOW NAME."""

import os
import re
import sys
import textwrap
from pathlib import Path

workflow, name = sys.argv[1:]
step = re.search(rf"- name: {name}\n.*?( +)run: \|\n((?:\1 [^\n]*\n)+)", Path(workflow).read_text(), re.DOTALL)
os.execvp("bash", ["bash", "-e", "-c", textwrap.dedent(step[2])])
