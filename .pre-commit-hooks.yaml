- id: helm-inlay-check
  name: helm-inlay check
  description: Find the new values that a chart refuses or ignores. It needs helm and kustomize.
  entry: helm-inlay check
  args: [--against, HEAD]
  language: python
  files: \.(ya?ml|json|tpl|env)$
  pass_filenames: false
  require_serial: true
