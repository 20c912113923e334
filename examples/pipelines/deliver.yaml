# Copy this to .github/workflows/deliver.yaml, fill in `env`, and set the secret REGISTRY_PASSWORD.
# If specs read from clusters, set the secret KUBECONFIG too.
name: deliver
on:
  push:
    branches: [main]
  schedule:
  - cron: "17 5 * * *"
env:
  HELM_INLAY_URL: git+https://YOUR-HOST/helm-inlay.git@COMMIT
  REGISTRY: registry.example.com/fleet # clusters/staging goes to REGISTRY/clusters/staging:latest
  REGISTRY_USER: ci
permissions:
  contents: read
concurrency: deliver-${{ github.event_name }} # so that an older tree never overtakes a newer one
jobs:
  list:
    if: github.event_name == 'push'
    runs-on: ubuntu-24.04 # has kustomize, pipx, jq, docker and gh
    outputs:
      clusters: ${{ steps.list.outputs.clusters }}
    steps:
    - uses: actions/checkout@v6
      with: {submodules: recursive, persist-credentials: false}
    - run: pipx install "$HELM_INLAY_URL"
    - name: List the clusters
      id: list
      run: |
        # A broken cluster is listed too, and then fails in its own job.
        helm-inlay clusters -o json > "$RUNNER_TEMP/clusters.json" || true
        clusters=$(jq -cn '[input.clusters[].path]
          | if . == [] then error("no cluster is found") else . end' "$RUNNER_TEMP/clusters.json")
        echo "clusters=$clusters" >> "$GITHUB_OUTPUT"
    - name: Fail if the list may lack a cluster
      run: |
        jq '.unparsed[] | error("\(.source) cannot be parsed, and may declare a cluster")' \
          "$RUNNER_TEMP/clusters.json"

  push:
    needs: list
    if: ${{ !cancelled() && needs.list.outputs.clusters }}
    strategy:
      fail-fast: false
      matrix:
        cluster: ${{ fromJSON(needs.list.outputs.clusters) }}
    runs-on: ubuntu-24.04
    env:
      CLUSTER: ${{ matrix.cluster }}
    steps:
    - uses: actions/checkout@v6
      with:
        ref: ${{ github.ref }} # the newest commit, so that running an old job again undoes nothing
        submodules: recursive
        persist-credentials: false
    - uses: fluxcd/flux2/action@v2.8.8
      with: {version: 2.8.8} # without it, the action installs the newest
    - run: pipx install "$HELM_INLAY_URL"
    - name: Render the cluster
      run: helm-inlay build --flux "./$CLUSTER" -o "$RUNNER_TEMP/rendered"
    - name: Push its artifact
      env:
        PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
      run: |
        # A path that no registry takes is hashed. Tidying it could give two clusters one name.
        name=$CLUSTER
        [[ $name =~ ^[a-z0-9]+([./_-][a-z0-9]+)*$ ]] || name=$(printf %s "$name" | sha256sum | cut -c -16)
        printenv PASSWORD | docker login "${REGISTRY%%/*}" --username "$REGISTRY_USER" --password-stdin
        flux push artifact "oci://$REGISTRY/$name:latest" --path "$RUNNER_TEMP/rendered" \
          --ignore-paths .git/ --source "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
          --revision "$GITHUB_REF_NAME@sha1:$(git rev-parse HEAD)"
        echo "Pushed \`oci://$REGISTRY/$name:latest\`." >> "$GITHUB_STEP_SUMMARY"

  lock:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      pull-requests: write
    steps:
    - uses: actions/checkout@v6
      with: {fetch-depth: 0, submodules: recursive}
    - run: pipx install "$HELM_INLAY_URL"
    - name: Lock anew
      id: lock
      env:
        CONTENT: ${{ secrets.KUBECONFIG }}
        KUBECONFIG: ${{ runner.temp }}/kubeconfig
      run: |
        (umask 077 && printf %s "$CONTENT" > "$KUBECONFIG")
        helm-inlay lock -o markdown > "$RUNNER_TEMP/drift.md"

    # A cluster out of reach fails the step above, which has still locked the others.
    - name: Open, update or close the pull request
      if: ${{ !cancelled() && steps.lock.outcome != 'skipped' }}
      env:
        BRANCH: helm-inlay/lock
        GH_TOKEN: ${{ github.token }}
        OUTCOME: ${{ steps.lock.outcome }}
      run: |
        report="$RUNNER_TEMP/drift.md" title="Update the locked values"
        cat "$report" >> "$GITHUB_STEP_SUMMARY"
        drift=$(git status --porcelain)
        number=$(gh pr list --head "$BRANCH" --json number,isCrossRepository \
          --jq 'map(select(.isCrossRepository | not))[0].number // empty')
        if [[ $drift ]]; then
          git add --all
          git -c user.name='github-actions[bot]' \
            -c user.email='41898282+github-actions[bot]@users.noreply.github.com' commit -m "$title"
          git diff --quiet "origin/$BRANCH" HEAD -- 2> /dev/null ||
            git push --force origin "HEAD:refs/heads/$BRANCH"
          if [[ $number ]]; then
            gh pr edit "$number" --body-file "$report"
          else
            gh pr create --base "$GITHUB_REF_NAME" --head "$BRANCH" --title "$title" --body-file "$report"
          fi
        elif [[ $number && $OUTCOME = success ]]; then
          gh pr close "$number" --comment "The locked values are up to date again."
        fi
