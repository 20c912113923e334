"""This is what `explain`, `diff`, `check` and `lock` are made of."""
