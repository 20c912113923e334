# Copy this to .github/workflows/review.yaml, and fill in YOUR-HOST and COMMIT.
name: review
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
  pull-requests: write
concurrency:
  group: review-${{ github.ref }}
  cancel-in-progress: true
jobs:
  review:
    runs-on: ubuntu-24.04 # has kustomize, pipx and gh
    steps:
    - uses: actions/checkout@v6
      with: {fetch-depth: 0, submodules: recursive, persist-credentials: false}
    - uses: azure/setup-helm@v5
      with: {version: v4.2.0} # the Helm of Flux 2.8.8
    - uses: actions/cache@v5
      with:
        path: ~/.cache/helm-inlay # the default of HELM_INLAY_CACHE
        key: helm-inlay-${{ github.run_id }} # only a new key is saved
        restore-keys: helm-inlay-
    - run: pipx install git+https://YOUR-HOST/helm-inlay.git@COMMIT

    - name: Fill the cache that pull requests start from
      if: github.event_name == 'push'
      run: helm-inlay check || true

    - name: Review
      if: ${{ !cancelled() && github.event_name == 'pull_request' }}
      run: |
        base="origin/$GITHUB_BASE_REF..." checked=0 compared=0 top='<!-- helm-inlay review -->'
        findings=$(helm-inlay check --against "$base" -o markdown) || checked=$?
        changes=$(helm-inlay diff --against "$base" --charts -o markdown) || compared=$?
        if [[ $checked -gt 1 || $compared -gt 1 || -z $changes ]]; then
          failed=1 top+=$'\n**The review failed, so this is not the whole answer.** See the log.'
        fi
        printf '%s\n\n' "$top" "$findings" "$changes" >> "$GITHUB_STEP_SUMMARY"
        # A comment holds 65,536 characters, and the changes take up to 60,000.
        [[ ${#findings} -le 5000 ]] || findings="${findings%%$'\n'*} The job's summary has the rest."
        printf '%s\n\n' "$top" "$findings" "$changes" > "$RUNNER_TEMP/comment.md"
        [[ $checked = 0 ]] || helm-inlay check --against "$base" -o github # marks the lines
        [[ $checked = 0 && -z $failed ]]

    - name: Write or update the comment # The token of a fork cannot.
      if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
      env:
        GH_TOKEN: ${{ github.token }}
        NUMBER: ${{ github.event.number }}
      run: |
        issues="repos/$GITHUB_REPOSITORY/issues" body="body=@$RUNNER_TEMP/comment.md"
        ids=$(gh api "$issues/$NUMBER/comments" --paginate --jq '.[]
          | select(.user.type == "Bot" and (.body | startswith("<!-- helm-inlay review"))) | .id')
        if [[ $ids ]]; then
          gh api "$issues/comments/${ids%%$'\n'*}" --method PATCH --field "$body" --silent
        else
          gh api "$issues/$NUMBER/comments" --field "$body" --silent
        fi
