- id: helm-inlay-check
  name: helm-inlay check
  description: Find what a chart, Flux or the API server would refuse or ignore. It needs helm and kustomize.
  entry: helm-inlay check --pre-commit
  language: python
  # A file of any name can hold values, and pre-commit does not list the files that a commit deletes.
  always_run: true
  pass_filenames: false
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0
