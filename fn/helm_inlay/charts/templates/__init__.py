"""These modules work out which keys a chart's templates can read, whatever branches they take.

Rendering shows only what happens with one set of values. It cannot tell a misspelt key from one
that is read only when a feature is on. So we run the templates without values, and take every
branch. Take this template:

    {{- $web := .Values.ingress }}
    {{- if $web.enabled }}
    host: {{ $web.host }}
    annotations: {{ toYaml $web.annotations }}
    {{- end }}

`$web` holds no data, only the path `ingress`. The run logs that `ingress.enabled` is tested, that
`ingress.host` is named, and that `ingress.annotations` is printed whole. So `ingress.host` and any
key below `ingress.annotations` can have an effect, even in a release that turns the ingress off.
Nothing can read `ingress.hots`, so `check` asks Helm to confirm that it has no effect.

The analysis gives up when it has used up its steps, or when a value may be too many things. The
templates then count as reading every key, and nothing more is analysed.

| File             | Job                                                              |
|------------------|------------------------------------------------------------------|
| `chart_reads.py` | The entry point: it joins results, and keeps them in the cache   |
| `program.py`     | Running a chart's files, and the texts of `tpl`                  |
| `interpreter.py` | Actions, variables, loops and `include`                          |
| `functions.py`   | Helm's functions, such as `merge` and `toYaml`                   |
| `operations.py`  | Reading and setting fields                                       |
| `snapshots.py`   | Frozen copies of maps, by which calls are compared               |
| `tpl_calls.py`   | Which texts may reach `tpl`, and in which contexts               |
| `budget.py`      | How many steps a chart may take                                  |
| `values.py`      | What an expression may be                                        |
| `lookups.py`     | Whether the answer of a `lookup` can influence a line            |
| `reads.py`       | The result: which keys are read, and how                         |
"""
