"""What a program does when it runs: target limits, the interpreter, and one front end per dialect."""
