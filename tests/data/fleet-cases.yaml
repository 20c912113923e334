# Small Flux repositories that are easy to get wrong. test_fleet_cases.py runs them.
#
# A case is the `common` files with its own `files` on top, committed in a repository whose origin
# is the URL in clusters/lab/sync.yaml. `ignored` files are added after the commit. The tree of
# `helm-inlay build --flux clusters/lab -o OUT` must deploy what Flux deploys from the same files,
# less the lines that end in `# inlay`. `topic` is inlining, fleet or views. Further fields:
#
#   error      Instead, the build fails and names this.
#   inline     Releases that end wholly inline.
#   notInline  Keys that must not be in spec.values.
#   stays      Names that are still in valuesFrom.
#   keeps      Files that are in OUT, unchanged.
#   absent     Text that is in no output.
#   explain    What `explain . shop PATH` gives: the `value`, and how its `source` starts.
#   edit, dirs, changes
#              After the files in `edit` change, `diff DIR` gives just `changes`, for each of `dirs`.
common:
  clusters/lab/sync.yaml: |
    ---
    apiVersion: source.toolkit.fluxcd.io/v1
    kind: GitRepository
    metadata: {name: flux-system, namespace: flux-system}
    spec:
      interval: 1h
      url: https://git.example.com/team/fleet
      ref: {branch: main}
    ---
    apiVersion: kustomize.toolkit.fluxcd.io/v1
    kind: Kustomization
    metadata: {name: flux-system, namespace: flux-system}
    spec:
      interval: 1h
      prune: true
      sourceRef: {kind: GitRepository, name: flux-system}
      path: ./clusters/lab
  shared/inlay.yaml: |
    apiVersion: helm-inlay.dev/v1
    kind: HelmValues
    metadata:
      name: inlay
      annotations:
        config.kubernetes.io/function: 'exec: {path: helm-inlay}'
  shared/names.yaml: |
    nameReference:
    - {kind: ConfigMap, fieldSpecs: [{kind: HelmRelease, path: spec/valuesFrom/name}]}
    - {kind: Secret, fieldSpecs: [{kind: HelmRelease, path: spec/valuesFrom/name}]}
  apps/shop/release.yaml: |
    apiVersion: helm.toolkit.fluxcd.io/v2
    kind: HelmRelease
    metadata: {name: shop, namespace: apps}
    spec:
      interval: 1h
      chartRef: {kind: OCIRepository, name: chart}
      valuesFrom: [{kind: ConfigMap, name: shop-values}]
  apps/shop/values.yaml: |
    replicas: 1
    region: local
    initContainers: [{name: wait, image: 'busybox:1'}]
  apps/shop/kustomization.yaml: |
    resources: [release.yaml]
    configurations: [../../shared/names.yaml]
    configMapGenerator:
    - {name: shop-values, namespace: apps, files: [values.yaml=values.yaml]}
  clusters/lab/apps.yaml: |
    ---
    apiVersion: kustomize.toolkit.fluxcd.io/v1
    kind: Kustomization
    metadata: {name: shop, namespace: flux-system}
    spec:
      interval: 1h
      prune: true
      sourceRef: {kind: GitRepository, name: flux-system}
      path: ./apps/shop
cases:
- name: flux-patch-sets-values
  topic: inlining
  about: A Flux patch adds /spec/values. The ConfigMap's values must survive.
  files:
    apps/shop/kustomization.yaml: |
      resources: [release.yaml]
      configurations: [../../shared/names.yaml]
      configMapGenerator:
      - {name: shop-values, namespace: apps, files: [values.yaml=values.yaml]}
      transformers: [../../shared/inlay.yaml] # inlay
    clusters/lab/apps.yaml: |
      ---
      apiVersion: kustomize.toolkit.fluxcd.io/v1
      kind: Kustomization
      metadata: {name: shop, namespace: flux-system}
      spec:
        interval: 1h
        prune: true
        sourceRef: {kind: GitRepository, name: flux-system}
        path: ./apps/shop
        patches:
        - target: {kind: HelmRelease}
          patch: |
            - {op: add, path: /spec/values, value: {env: prod}}
  inline:
  - shop
- name: flux-patch-appends-reference
  topic: inlining
  about: A Flux patch appends to valuesFrom, which must still exist.
  files:
    apps/shop/kustomization.yaml: |
      resources: [release.yaml]
      configurations: [../../shared/names.yaml]
      configMapGenerator:
      - {name: shop-values, namespace: apps, files: [values.yaml=values.yaml]}
      transformers: [../../shared/inlay.yaml] # inlay
    clusters/lab/apps.yaml: |
      ---
      apiVersion: kustomize.toolkit.fluxcd.io/v1
      kind: Kustomization
      metadata: {name: shop, namespace: flux-system}
      spec:
        interval: 1h
        prune: true
        sourceRef: {kind: GitRepository, name: flux-system}
        path: ./apps/shop
        patches:
        - target: {kind: HelmRelease}
          patch: |
            - {op: add, path: /spec/valuesFrom/-, value: {kind: Secret, name: outside}}
- name: pin-equal-to-base
  topic: inlining
  about: An overlay pins the base's own value in spec.values. The pin beats the overlay's ConfigMap.
  files:
    clusters/lab/apps.yaml: |
      ---
      apiVersion: kustomize.toolkit.fluxcd.io/v1
      kind: Kustomization
      metadata: {name: shop, namespace: flux-system}
      spec:
        interval: 1h
        prune: true
        sourceRef: {kind: GitRepository, name: flux-system}
        path: ./apps/lab
    apps/shop/kustomization.yaml: |
      resources: [release.yaml]
      configurations: [../../shared/names.yaml]
      configMapGenerator:
      - {name: shop-values, namespace: apps, files: [values.yaml=values.yaml]}
      transformers: [../../shared/inlay.yaml] # inlay
    apps/lab/kustomization.yaml: |
      resources: [../shop]
      configMapGenerator:
      - {name: more, namespace: apps, files: [values.yaml=more.yaml]}
      patches:
      - target: {kind: HelmRelease}
        patch: |
          apiVersion: helm.toolkit.fluxcd.io/v2
          kind: HelmRelease
          metadata: {name: shop, namespace: apps}
          spec: {values: {replicas: 1}, valuesFrom: [{kind: ConfigMap, name: shop-values}, {kind: ConfigMap, name: more}]}
    apps/lab/more.yaml: |
      replicas: 5
  inline:
  - shop
- name: overlay-replaces-references
  topic: inlining
  about: An overlay replaces valuesFrom, so the base's values are gone.
  files:
    clusters/lab/apps.yaml: |
      ---
      apiVersion: kustomize.toolkit.fluxcd.io/v1
      kind: Kustomization
      metadata: {name: shop, namespace: flux-system}
      spec:
        interval: 1h
        prune: true
        sourceRef: {kind: GitRepository, name: flux-system}
        path: ./apps/lab
    apps/shop/kustomization.yaml: |
      resources: [release.yaml]
      configurations: [../../shared/names.yaml]
      configMapGenerator:
      - {name: shop-values, namespace: apps, files: [values.yaml=values.yaml]}
      transformers: [../../shared/inlay.yaml] # inlay
    apps/lab/kustomization.yaml: |
      resources: [../shop]
      configMapGenerator:
      - {name: more, namespace: apps, files: [values.yaml=more.yaml]}
      patches:
      - target: {kind: HelmRelease}
        patch: |
          apiVersion: helm.toolkit.fluxcd.io/v2
          kind: HelmRelease
          metadata: {name: shop, namespace: apps}
          spec: {valuesFrom: [{kind: ConfigMap, name: more}]}
    apps/lab/more.yaml: |
      replicas: 5
  inline:
  - shop
- name: replacement-into-values
  topic: inlining
  about: An overlay's replacement writes into the base's generated ConfigMap.
  files:
    clusters/lab/apps.yaml: |
      ---
      apiVersion: kustomize.toolkit.fluxcd.io/v1
      kind: Kustomization
      metadata: {name: shop, namespace: flux-system}
      spec:
        interval: 1h
        prune: true
        sourceRef: {kind: GitRepository, name: flux-system}
        path: ./apps/lab
    apps/shop/kustomization.yaml: |
      resources: [release.yaml]
      configurations: [../../shared/names.yaml]
      configMapGenerator:
      - {name: shop-values, namespace: apps, files: [values.yaml=values.yaml]}
      transformers: [../../shared/inlay.yaml] # inlay
    apps/lab/kustomization.yaml: |
      resources: [../shop]
      configMapGenerator: [{name: site, namespace: apps, literals: [region=paris]}]
      replacements:
      - source: {kind: ConfigMap, name: site, fieldPath: data.region}
        targets:
        - select: {kind: ConfigMap, name: shop-values}
          fieldPaths: ['data.[values.yaml]']
          options: {delimiter: ': ', index: 1}
    apps/shop/values.yaml: 'region: PLACEHOLDER'
  inline:
  - shop
- name: flux-patch-before-replacement
  topic: inlining
  about: Flux's patches run before the path's replacements, also when the path lists a built-in transformer.
  files:
    apps/shop/site.yaml: |
      ---
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: site
        namespace: apps
      data: {host: dev.example.com}
    apps/shop/release.yaml: |
      apiVersion: helm.toolkit.fluxcd.io/v2
      kind: HelmRelease
      metadata: {name: shop, namespace: apps}
      spec:
        interval: 1h
        chartRef: {kind: OCIRepository, name: chart}
        values: {host: none}
    apps/shop/kustomization.yaml: |
      resources: [release.yaml, site.yaml]
      transformers:
      - '{apiVersion: builtin, kind: LabelTransformer, metadata: {name: l}, labels: {team: a}, fieldSpecs: [{path: metadata/labels, create: true}]}'
      replacements:
      - source: {kind: ConfigMap, name: site, fieldPath: data.host}
        targets: [{select: {kind: HelmRelease}, fieldPaths: [spec.values.host]}]
    clusters/lab/apps.yaml: |
      ---
      apiVersion: kustomize.toolkit.fluxcd.io/v1
      kind: Kustomization
      metadata: {name: shop, namespace: flux-system}
      spec:
        interval: 1h
        prune: true
        sourceRef: {kind: GitRepository, name: flux-system}
        path: ./apps/shop
        patches:
        - target: {kind: ConfigMap}
          patch: |
            - {op: replace, path: /data/host, value: prod.example.com}
- name: configmap-has-another-user
  topic: inlining
  about: A custom resource also names the ConfigMap, through a field of its own. It must not be dropped.
  files:
    apps/shop/widget.yaml: |
      apiVersion: example.com/v1
      kind: Widget
      metadata: {name: w, namespace: apps}
      spec: {settings: shop-values}
    apps/shop/names.yaml: |
      nameReference:
      - {kind: ConfigMap, fieldSpecs: [{kind: Widget, path: spec/settings}]}
    apps/shop/kustomization.yaml: |
      resources: [release.yaml, widget.yaml]
      configurations: [names.yaml, ../../shared/names.yaml]
      configMapGenerator:
      - {name: shop-values, namespace: apps, files: [values.yaml=values.yaml]}
  inline:
  - shop
- name: two-secrets-one-name
  topic: inlining
  about: Two paths generate a Secret of the same name in one namespace. Each release must keep its own password.
  files:
    apps/shop/release.yaml: |
      apiVersion: helm.toolkit.fluxcd.io/v2
      kind: HelmRelease
      metadata: {name: shop, namespace: apps}
      spec:
        interval: 1h
        chartRef: {kind: OCIRepository, name: chart}
        valuesFrom: [{kind: Secret, name: credentials}]
    apps/shop/secret.yaml: |
      password: dummy-shop
    apps/shop/kustomization.yaml: |
      resources: [release.yaml]
      configurations: [../../shared/names.yaml]
      secretGenerator:
      - {name: credentials, namespace: apps, files: [values.yaml=secret.yaml]}
    apps/blog/release.yaml: |
      apiVersion: helm.toolkit.fluxcd.io/v2
      kind: HelmRelease
      metadata: {name: blog, namespace: apps}
      spec:
        interval: 1h
        chartRef: {kind: OCIRepository, name: chart}
        valuesFrom: [{kind: Secret, name: credentials}]
    apps/blog/secret.yaml: |
      password: dummy-blog
    apps/blog/kustomization.yaml: |
      resources: [release.yaml]
      configurations: [../../shared/names.yaml]
      secretGenerator:
      - {name: credentials, namespace: apps, files: [values.yaml=secret.yaml]}
    clusters/lab/apps.yaml: |
      ---
      apiVersion: kustomize.toolkit.fluxcd.io/v1
      kind: Kustomization
      metadata: {name: shop, namespace: flux-system}
      spec:
        interval: 1h
        prune: true
        sourceRef: {kind: GitRepository, name: flux-system}
        path: ./apps/shop
      ---
      apiVersion: kustomize.toolkit.fluxcd.io/v1
      kind: Kustomization
      metadata: {name: blog, namespace: flux-system}
      spec:
        interval: 1h
        prune: true
        sourceRef: {kind: GitRepository, name: flux-system}
        path: ./apps/blog
- name: cluster-owns-configmap
  topic: inlining
  about: Flux creates this ConfigMap once and never again, so the cluster's copy counts.
  files:
    apps/shop/kustomization.yaml: |
      resources: [release.yaml, seed.yaml]
    apps/shop/seed.yaml: |
      ---
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: shop-values
        namespace: apps
        annotations: {kustomize.toolkit.fluxcd.io/ssa: IfNotPresent}
      data: {values.yaml: 'replicas: 1'}
  stays:
  - shop-values
- name: secret-filled-later
  topic: inlining
  about: An empty Secret that a controller fills. It keeps its reference, and may still override any key.
  files:
    apps/shop/release.yaml: |
      apiVersion: helm.toolkit.fluxcd.io/v2
      kind: HelmRelease
      metadata: {name: shop, namespace: apps}
      spec:
        interval: 1h
        chartRef: {kind: OCIRepository, name: chart}
        valuesFrom: [{kind: ConfigMap, name: shop-values}, {kind: Secret, name: filled, optional: true}]
    apps/shop/filled.yaml: |
      ---
      apiVersion: v1
      kind: Secret
      metadata:
        name: filled
        namespace: apps
    apps/shop/kustomization.yaml: |
      resources: [release.yaml, filled.yaml]
      configurations: [../../shared/names.yaml]
      configMapGenerator:
      - {name: shop-values, namespace: apps, files: [values.yaml=values.yaml]}
  stays:
  - filled
  notInline:
  - replicas
- name: emptied-map
  topic: inlining
  about: Server-side apply stores null when an inline map is emptied, so a {} outside a list stays by reference.
  files:
    apps/shop/values.yaml: |
      replicas: 1
      securityContext: {}
  notInline:
  - securityContext
- name: manifest-without-kind
  topic: fleet
  about: A scanned manifest has a typo. Flux fails, and we must not drop the release in silence.
  files:
    clusters/lab/apps.yaml: |
      ---
      apiVersion: kustomize.toolkit.fluxcd.io/v1
      kind: Kustomization
      metadata: {name: shop, namespace: flux-system}
      spec:
        interval: 1h
        prune: true
        sourceRef: {kind: GitRepository, name: flux-system}
        path: ./plain
    plain/a.yaml: |
      apiVersion: helm.toolkit.fluxcd.io/v2
      kind: HelmRelease
      metadata: {name: web, namespace: apps}
      spec:
        interval: 1h
        chartRef: {kind: OCIRepository, name: chart}
    plain/database.yaml: |
      apiVersion: helm.toolkit.fluxcd.io/v2
      Kind: HelmRelease
      metadata: {name: database, namespace: apps}
      spec:
        interval: 1h
        chartRef: {kind: OCIRepository, name: chart}
  error: database.yaml
- name: sources-differ-by-namespace
  topic: fleet
  about: Two sources share a name. The tenant's is another repository, and its Kustomization must not change.
  files:
    clusters/lab/apps.yaml: |
      ---
      apiVersion: source.toolkit.fluxcd.io/v1
      kind: GitRepository
      metadata: {name: flux-system, namespace: tenant}
      spec:
        interval: 1h
        url: https://git.example.com/tenant/app
        ref: {branch: main}
      ---
      apiVersion: kustomize.toolkit.fluxcd.io/v1
      kind: Kustomization
      metadata: {name: shop, namespace: flux-system}
      spec:
        interval: 1h
        prune: true
        sourceRef: {kind: GitRepository, name: flux-system}
        path: ./apps/shop
      ---
      apiVersion: kustomize.toolkit.fluxcd.io/v1
      kind: Kustomization
      metadata: {name: theirs, namespace: tenant}
      spec:
        interval: 1h
        prune: true
        sourceRef: {kind: GitRepository, name: flux-system}
        path: ./apps/shop
        patches:
        - target: {kind: HelmRelease}
          patch: |
            - {op: add, path: /spec/timeout, value: 5m}
  inline:
  - shop
- name: source-pinned-to-a-tag
  topic: fleet
  about: A second source has our URL at a tag. The work tree is not what it serves.
  files:
    clusters/lab/apps.yaml: |
      ---
      apiVersion: source.toolkit.fluxcd.io/v1
      kind: GitRepository
      metadata: {name: stable, namespace: flux-system}
      spec:
        interval: 1h
        url: https://git.example.com/team/fleet
        ref: {tag: v1}
      ---
      apiVersion: kustomize.toolkit.fluxcd.io/v1
      kind: Kustomization
      metadata: {name: shop, namespace: flux-system}
      spec:
        interval: 1h
        prune: true
        sourceRef: {kind: GitRepository, name: stable}
        path: ./apps/shop
        patches:
        - target: {kind: HelmRelease}
          patch: |
            - {op: add, path: /spec/timeout, value: 5m}
- name: variable-in-path
  topic: fleet
  about: A parent fills a child's path from a ConfigMap of this repository.
  files:
    clusters/lab/apps.yaml: |
      ---
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: settings
        namespace: flux-system
      data: {STAGE: shop, REGION: paris}
      ---
      apiVersion: kustomize.toolkit.fluxcd.io/v1
      kind: Kustomization
      metadata: {name: index, namespace: flux-system}
      spec:
        interval: 1h
        prune: true
        sourceRef: {kind: GitRepository, name: flux-system}
        path: ./apps/index
        postBuild: {substituteFrom: [{kind: ConfigMap, name: settings}]}
    apps/index/shop.yaml: |
      ---
      apiVersion: kustomize.toolkit.fluxcd.io/v1
      kind: Kustomization
      metadata: {name: shop, namespace: flux-system}
      spec:
        interval: 1h
        prune: true
        sourceRef: {kind: GitRepository, name: flux-system}
        path: ./apps/${STAGE}
  inline:
  - shop
- name: variable-in-values-patch
  topic: fleet
  about: A child's patch sets a value from a variable that the repository defines.
  files:
    clusters/lab/apps.yaml: |
      ---
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: settings
        namespace: flux-system
      data: {STAGE: shop, REGION: paris}
      ---
      apiVersion: kustomize.toolkit.fluxcd.io/v1
      kind: Kustomization
      metadata: {name: index, namespace: flux-system}
      spec:
        interval: 1h
        prune: true
        sourceRef: {kind: GitRepository, name: flux-system}
        path: ./apps/index
        postBuild: {substituteFrom: [{kind: ConfigMap, name: settings}]}
    apps/index/shop.yaml: |
      ---
      apiVersion: kustomize.toolkit.fluxcd.io/v1
      kind: Kustomization
      metadata: {name: shop, namespace: flux-system}
      spec:
        interval: 1h
        prune: true
        sourceRef: {kind: GitRepository, name: flux-system}
        path: ./apps/shop
        patches:
        - target: {kind: HelmRelease}
          patch: |
            apiVersion: helm.toolkit.fluxcd.io/v2
            kind: HelmRelease
            metadata: {name: shop, namespace: apps}
            spec: {values: {region: '${REGION}'}}
  inline:
  - shop
- name: secret-variable-in-configmap-patch
  topic: fleet
  about: A patch that names no kind rewrites the values ConfigMap with a variable from a Secret.
  files:
    clusters/lab/apps.yaml: |
      ---
      apiVersion: v1
      kind: Secret
      metadata:
        name: hidden
        namespace: flux-system
      stringData: {REGION: dummy-hidden}
      ---
      apiVersion: kustomize.toolkit.fluxcd.io/v1
      kind: Kustomization
      metadata: {name: index, namespace: flux-system}
      spec:
        interval: 1h
        prune: true
        sourceRef: {kind: GitRepository, name: flux-system}
        path: ./apps/index
        postBuild: {substituteFrom: [{kind: Secret, name: hidden}]}
    apps/index/shop.yaml: |
      ---
      apiVersion: kustomize.toolkit.fluxcd.io/v1
      kind: Kustomization
      metadata: {name: shop, namespace: flux-system}
      spec:
        interval: 1h
        prune: true
        sourceRef: {kind: GitRepository, name: flux-system}
        path: ./apps/shop
        patches:
        - target: {name: shop-values}
          patch: |
            - {op: replace, path: /data/values.yaml, value: 'region: ${REGION}'}
- name: artifact-generator
  topic: fleet
  about: An ArtifactGenerator cuts the repository into an artifact with shorter paths.
  files:
    apps/shop/kustomization.yaml: |
      resources: [release.yaml]
      configurations: [names.yaml]
      configMapGenerator:
      - {name: shop-values, namespace: apps, files: [values.yaml=values.yaml]}
    apps/shop/names.yaml: |
      nameReference:
      - {kind: ConfigMap, fieldSpecs: [{kind: HelmRelease, path: spec/valuesFrom/name}]}
      - {kind: Secret, fieldSpecs: [{kind: HelmRelease, path: spec/valuesFrom/name}]}
    clusters/lab/apps.yaml: |
      ---
      apiVersion: source.extensions.fluxcd.io/v1beta1
      kind: ArtifactGenerator
      metadata: {name: parts, namespace: flux-system}
      spec:
        sources: [{alias: repo, kind: GitRepository, name: flux-system}]
        artifacts:
        - name: part
          copy:
          - {from: '@repo/apps/**', to: '@artifact/'}
      ---
      apiVersion: kustomize.toolkit.fluxcd.io/v1
      kind: Kustomization
      metadata: {name: shop, namespace: flux-system}
      spec:
        interval: 1h
        prune: true
        sourceRef: {kind: ExternalArtifact, name: part}
        path: ./shop
  inline:
  - shop
- name: resource-set
  topic: fleet
  about: A ResourceSet makes the Kustomization.
  files:
    clusters/lab/apps.yaml: |
      apiVersion: fluxcd.controlplane.io/v1
      kind: ResourceSet
      metadata: {name: apps, namespace: flux-system}
      spec:
        resources:
        - apiVersion: kustomize.toolkit.fluxcd.io/v1
          kind: Kustomization
          metadata: {name: shop, namespace: flux-system}
          spec:
            interval: 1h
            prune: true
            sourceRef: {kind: GitRepository, name: flux-system}
            path: ./apps/shop
  inline:
  - shop
- name: ignored-draft
  topic: fleet
  about: A file that Git ignores lies in a scanned directory. Flux never sees it.
  files:
    .gitignore: |
      *.dec.yaml
    clusters/lab/apps.yaml: |
      ---
      apiVersion: kustomize.toolkit.fluxcd.io/v1
      kind: Kustomization
      metadata: {name: shop, namespace: flux-system}
      spec:
        interval: 1h
        prune: true
        sourceRef: {kind: GitRepository, name: flux-system}
        path: ./apps
  ignored:
    apps/login.dec.yaml: |
      ---
      apiVersion: v1
      kind: Secret
      metadata:
        name: login
        namespace: apps
      stringData: {password: dummy-draft}
  absent:
  - dummy-draft
  inline:
  - shop
- name: everything-commented-out
  topic: fleet
  about: Flux builds nothing from this kustomization, without an error.
  files:
    clusters/lab/apps.yaml: |
      ---
      apiVersion: kustomize.toolkit.fluxcd.io/v1
      kind: Kustomization
      metadata: {name: shop, namespace: flux-system}
      spec:
        interval: 1h
        prune: true
        sourceRef: {kind: GitRepository, name: flux-system}
        path: ./apps/shop
      ---
      apiVersion: kustomize.toolkit.fluxcd.io/v1
      kind: Kustomization
      metadata: {name: idle, namespace: flux-system}
      spec:
        interval: 1h
        prune: true
        sourceRef: {kind: GitRepository, name: flux-system}
        path: ./apps/idle
    apps/idle/kustomization.yaml: |
      apiVersion: kustomize.config.k8s.io/v1beta1
      kind: Kustomization
      resources:
      # - release.yaml
  inline:
  - shop
- name: encrypted-patch
  topic: fleet
  about: Flux decrypts a patch file before it builds, so this path must be left for Flux to build. The ciphertext
    is made up.
  files:
    clusters/lab/apps.yaml: |
      ---
      apiVersion: kustomize.toolkit.fluxcd.io/v1
      kind: Kustomization
      metadata: {name: shop, namespace: flux-system}
      spec:
        interval: 1h
        prune: true
        sourceRef: {kind: GitRepository, name: flux-system}
        path: ./apps/shop
      ---
      apiVersion: kustomize.toolkit.fluxcd.io/v1
      kind: Kustomization
      metadata: {name: login, namespace: flux-system}
      spec:
        interval: 1h
        prune: true
        sourceRef: {kind: GitRepository, name: flux-system}
        path: ./apps/login
        decryption: {provider: sops}
    apps/login/kustomization.yaml: |
      resources: [secret.yaml]
      patches: [{path: token.sops.yaml}]
    apps/login/secret.yaml: |
      ---
      apiVersion: v1
      kind: Secret
      metadata:
        name: login
        namespace: apps
      stringData: {user: app}
    apps/login/token.sops.yaml: |
      apiVersion: v1
      kind: Secret
      metadata: {name: login, namespace: apps}
      stringData:
        token: ENC[AES256_GCM,data:ZHVtbXk=,iv:AA==,tag:AA==,type:str]
      sops:
        mac: ENC[AES256_GCM,data:AA==,iv:AA==,tag:AA==,type:str]
        version: 3.9.0
  keeps:
  - apps/login/token.sops.yaml
  inline:
  - shop
- name: chart-in-the-repository
  topic: fleet
  about: A release reads its chart from this repository, so the rendered tree must serve it.
  files:
    apps/shop/release.yaml: |
      apiVersion: helm.toolkit.fluxcd.io/v2
      kind: HelmRelease
      metadata: {name: shop, namespace: apps}
      spec:
        interval: 1h
        chart: {spec: {chart: ./charts/shop, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}}
        valuesFrom: [{kind: ConfigMap, name: shop-values}]
    charts/shop/Chart.yaml: |
      apiVersion: v2
      name: shop
      version: 1.0.0
  keeps:
  - charts/shop/Chart.yaml
  inline:
  - shop
- name: flux-patch-changes
  topic: views
  about: A Flux patch changes. The repository, the cluster and the app's directory all show it.
  files:
    clusters/lab/apps.yaml: |
      ---
      apiVersion: kustomize.toolkit.fluxcd.io/v1
      kind: Kustomization
      metadata: {name: shop, namespace: flux-system}
      spec:
        interval: 1h
        prune: true
        sourceRef: {kind: GitRepository, name: flux-system}
        path: ./apps/shop
        patches:
        - target: {kind: HelmRelease}
          patch: |
            apiVersion: helm.toolkit.fluxcd.io/v2
            kind: HelmRelease
            metadata: {name: shop, namespace: apps}
            spec: {values: {replicas: 7}}
  edit:
    clusters/lab/apps.yaml: |
      ---
      apiVersion: kustomize.toolkit.fluxcd.io/v1
      kind: Kustomization
      metadata: {name: shop, namespace: flux-system}
      spec:
        interval: 1h
        prune: true
        sourceRef: {kind: GitRepository, name: flux-system}
        path: ./apps/shop
        patches:
        - target: {kind: HelmRelease}
          patch: |
            apiVersion: helm.toolkit.fluxcd.io/v2
            kind: HelmRelease
            metadata: {name: shop, namespace: apps}
            spec: {values: {replicas: 9}}
  dirs:
  - .
  - clusters/lab
  - apps/shop
  changes:
  - release: apps/shop
    path: replicas
    old: 7
    new: 9
  explain:
    path: replicas
    value: 7
    source: clusters/lab/apps.yaml
- name: file-changes-below-a-cluster
  topic: views
  about: A values file changes, and the cluster's directory shows it.
  files: {}
  edit:
    apps/shop/values.yaml: |
      replicas: 2
      region: local
      initContainers: [{name: wait, image: 'busybox:1'}]
  dirs:
  - clusters/lab
  changes:
  - release: apps/shop
    path: replicas
    old: 1
    new: 2
  explain:
    path: replicas
    value: 1
    source: apps/shop/values.yaml:1
- name: variable-changes
  topic: views
  about: A variable that the repository defines changes.
  files:
    apps/shop/values.yaml: |
      region: "${REGION}"
    clusters/lab/settings.yaml: |
      ---
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: settings
        namespace: flux-system
      data: {STAGE: shop, REGION: paris}
    clusters/lab/apps.yaml: |
      ---
      apiVersion: kustomize.toolkit.fluxcd.io/v1
      kind: Kustomization
      metadata: {name: shop, namespace: flux-system}
      spec:
        interval: 1h
        prune: true
        sourceRef: {kind: GitRepository, name: flux-system}
        path: ./apps/shop
        postBuild: {substituteFrom: [{kind: ConfigMap, name: settings}]}
  edit:
    clusters/lab/settings.yaml: |
      ---
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: settings
        namespace: flux-system
      data: {STAGE: shop, REGION: oslo}
  dirs:
  - .
  changes:
  - release: apps/shop
    path: region
    old: paris
    new: oslo
  explain:
    path: region
    value: paris
    source: apps/shop/values.yaml:1
- name: configmap-in-another-path
  topic: views
  about: Another Kustomization applies the values ConfigMap.
  files:
    apps/shop/kustomization.yaml: |
      resources: [release.yaml]
    config/values.yaml: |
      ---
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: shop-values
        namespace: apps
      data:
        values.yaml: |
          replicas: 2
    clusters/lab/apps.yaml: |
      ---
      apiVersion: kustomize.toolkit.fluxcd.io/v1
      kind: Kustomization
      metadata: {name: shop, namespace: flux-system}
      spec:
        interval: 1h
        prune: true
        sourceRef: {kind: GitRepository, name: flux-system}
        path: ./apps/shop
      ---
      apiVersion: kustomize.toolkit.fluxcd.io/v1
      kind: Kustomization
      metadata: {name: config, namespace: flux-system}
      spec:
        interval: 1h
        prune: true
        sourceRef: {kind: GitRepository, name: flux-system}
        path: ./config
  edit:
    config/values.yaml: |
      ---
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: shop-values
        namespace: apps
      data:
        values.yaml: |
          replicas: 3
  dirs:
  - .
  changes:
  - release: apps/shop
    path: replicas
    old: 2
    new: 3
  explain:
    path: replicas
    value: 2
    source: config/values.yaml:9
- name: by-reference-value-changes
  topic: views
  about: A value that is known, but stays by reference, changes.
  files:
    apps/shop/release.yaml: |
      apiVersion: helm.toolkit.fluxcd.io/v2
      kind: HelmRelease
      metadata: {name: shop, namespace: apps}
      spec:
        interval: 1h
        chartRef: {kind: OCIRepository, name: chart}
        valuesFrom: [{kind: ConfigMap, name: size, valuesKey: bytes, targetPath: limit}]
    apps/shop/kustomization.yaml: |
      resources: [release.yaml]
      configurations: [../../shared/names.yaml]
      configMapGenerator: [{name: size, namespace: apps, literals: [bytes=5000000]}]
  edit:
    apps/shop/kustomization.yaml: |
      resources: [release.yaml]
      configurations: [../../shared/names.yaml]
      configMapGenerator: [{name: size, namespace: apps, literals: [bytes=9000000]}]
  dirs:
  - apps/shop
  changes:
  - release: apps/shop
    path: limit
    old: 5000000
    new: 9000000
- name: line-without-a-kustomization
  topic: views
  about: A scanned directory gives file and line too.
  files:
    clusters/lab/apps.yaml: |
      ---
      apiVersion: kustomize.toolkit.fluxcd.io/v1
      kind: Kustomization
      metadata: {name: shop, namespace: flux-system}
      spec:
        interval: 1h
        prune: true
        sourceRef: {kind: GitRepository, name: flux-system}
        path: ./plain
    plain/shop.yaml: |
      apiVersion: helm.toolkit.fluxcd.io/v2
      kind: HelmRelease
      metadata: {name: shop, namespace: apps}
      spec:
        interval: 1h
        chartRef: {kind: OCIRepository, name: chart}
        values:
          replicas: 2
  explain:
    path: replicas
    value: 2
    source: plain/shop.yaml:8
