"""This package is the `helm-inlay` program: its arguments, printing and process set-up.

`main.py` starts it. With no arguments it runs `function.py`. Otherwise `arguments.py` picks a
command, which is the file or folder of the same name. `common/` has what the commands share.
"""
