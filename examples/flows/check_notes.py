"""A gate: the notes on standard input must cite each commit in the arguments, and no other."""

import re
import sys

notes = sys.stdin.read()
commits = {line.split()[0]: line for line in sys.argv[1:]}
cited = set(re.findall(r"\b(?=[a-f]*\d)[0-9a-f]{7,12}\b", notes))
faults = [f"The notes leave out: {line}" for name, line in commits.items() if name not in notes]
faults += [f"There is no commit {name}." for name in sorted(cited - commits.keys())]
sys.exit("\n".join(faults) or None)
