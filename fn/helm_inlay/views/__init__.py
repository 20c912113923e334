"""These modules build the releases that `explain`, `diff`, `check` and `lock` answer for."""
