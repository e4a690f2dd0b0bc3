"""Runs a Pulumi program inline and prints its outputs as JSON: python up.py PROGRAM_FILE

It updates the stack "dev" of the project in the working directory.
"""

import json
import os
import runpy
import sys

from pulumi import automation


def program() -> None:
    runpy.run_path(sys.argv[1])


workspace = automation.LocalWorkspace(work_dir=os.getcwd(), program=program)
outputs = automation.Stack.select("dev", workspace).up().outputs
print(json.dumps({name: output.value for name, output in outputs.items()}))
