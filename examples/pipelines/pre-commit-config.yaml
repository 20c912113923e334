# Copy this to .pre-commit-config.yaml, and fill in YOUR-HOST and COMMIT.
repos:
- repo: https://YOUR-HOST/helm-inlay.git
  rev: COMMIT
  hooks:
  - id: helm-inlay-check
