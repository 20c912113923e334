# For .github/workflows/ of a repository that is laid out like examples/flux.
# Set the repository variable HELM_INLAY_URL to git+https://YOUR-HOST/helm-inlay.git@COMMIT.
name: render
on:
  push:
    branches: [main]
  pull_request:
  schedule:
  - cron: "17 5 * * *"
permissions:
  contents: read
concurrency: ${{ github.workflow }}-${{ github.event_name }}-${{ github.ref }}
jobs:
  render:
    runs-on: ubuntu-latest # has kustomize and pipx
    steps:
    - uses: actions/checkout@v4
      with:
        fetch-depth: 0
        submodules: recursive
    - run: pipx install "$HELM_INLAY_URL"
      env:
        HELM_INLAY_URL: ${{ vars.HELM_INLAY_URL }}

    - name: Render every cluster
      run: helm-inlay build --flux -o rendered

    - name: Show the values that change
      if: github.event_name == 'pull_request'
      run: helm-inlay diff --against "$BASE" -o markdown >> "$GITHUB_STEP_SUMMARY" || test $? = 1
      env:
        BASE: ${{ github.event.pull_request.base.sha }}

    - uses: azure/setup-helm@v4
      if: github.event_name == 'pull_request'
    - name: Refuse new values that a chart would reject or ignore
      if: github.event_name == 'pull_request'
      run: helm-inlay check --against "$BASE" -o github
      env:
        BASE: ${{ github.event.pull_request.base.sha }}

    - uses: fluxcd/flux2/action@v2.8.8
      if: github.event_name == 'push'
      with:
        version: 2.8.8 # without it, the action installs the newest
    - name: Push the artifact that the clusters follow
      if: github.event_name == 'push'
      run: |
        echo "$PASSWORD" | docker login registry.example.com --username ci --password-stdin
        flux push artifact oci://registry.example.com/fleet/rendered:latest --path rendered \
          --ignore-paths .git/ \
          --source "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" --revision "$GITHUB_REF_NAME@sha1:$GITHUB_SHA"
      env:
        PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}

    - name: Write the kubeconfig
      if: github.event_name == 'schedule'
      run: (umask 077 && printenv CONTENT > "$RUNNER_TEMP/kubeconfig")
      env:
        CONTENT: ${{ secrets.KUBECONFIG }}
    - name: Check the lock against the cluster
      if: github.event_name == 'schedule'
      run: helm-inlay lock --check clusters/production
      env:
        KUBECONFIG: ${{ runner.temp }}/kubeconfig
