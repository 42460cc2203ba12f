"""A stand-in for IRON: the names that dmalens hooks, and a few that designs use, on real MLIR bindings.

Its ops are of unregistered dialects, so it prints generic IR. What would reach a compiler or a device is written to
`events.txt` in the current folder.
"""


def record(event):
    with open("events.txt", "a") as log:
        print(event, file=log)
