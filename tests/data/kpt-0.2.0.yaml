# A package as helm-inlay 0.2.0 rendered it under kpt, and what it wrote after `change`. Do not edit.
rendered:
  .gitignore: |
    *.inlay-secret.yaml
  .krmignore: |
    *.values
  Kptfile: |
    apiVersion: kpt.dev/v1
    kind: Kptfile
    metadata:
      name: top
      annotations:
        config.kubernetes.io/local-config: 'true'
    pipeline:
      mutators:
      - exec: helm-inlay
  apps_edited.inlay.yaml: |
    apiVersion: helm-inlay.dev/v1
    kind: HelmValuesRecord
    metadata:
      name: edited
      namespace: apps
      annotations:
        config.kubernetes.io/local-config: "true"
        helm-inlay.dev/inlaid: sha-334d7ee8c282
    version: 1
    file: edited.yaml
    valuesFiles:
    - v.values
    inlaid:
      values:
        a: 9
        b:
          c: 2
    values:
      a: 9
    edited:
    - - a
    removed:
    - - b
      - d
  apps_emits.inlay-secret.yaml: |
    apiVersion: v1
    kind: Secret
    metadata:
      name: emits-inlay
      namespace: apps
      labels:
        reconcile.fluxcd.io/watch: Enabled
    data:
      password.yaml: cGFzc3dvcmQ6IGh1bnRlcjIK
  apps_emits.inlay.yaml: |
    apiVersion: helm-inlay.dev/v1
    kind: HelmValuesRecord
    metadata:
      name: emits
      namespace: apps
      annotations:
        config.kubernetes.io/local-config: "true"
        helm-inlay.dev/inlaid: sha-bb7f606405e9
    version: 1
    file: emits.yaml
    valuesFiles:
    - v.values
    inlaid:
      values:
        a: 1
        b:
          c: 2
          d: 3
      valuesFrom:
      - kind: Secret
        name: emits-inlay
        valuesKey: password.yaml
      holders:
      - kind: Secret
        name: emits-inlay
  apps_empty.inlay.yaml: |
    apiVersion: helm-inlay.dev/v1
    kind: HelmValuesRecord
    metadata:
      name: empty
      namespace: apps
      annotations:
        config.kubernetes.io/local-config: "true"
        helm-inlay.dev/inlaid: sha-14aee7583ccc
    version: 1
    file: empty.yaml
    valuesFiles:
    - v.values
    - empty.values
    inlaid:
      values:
        a: 1
        b:
          c: 2
          d: 3
      valuesFrom:
      - kind: ConfigMap
        name: empty-inlay
        valuesKey: empty-values.yaml
      holders:
      - kind: ConfigMap
        name: empty-inlay
  apps_held.inlay.yaml: |
    apiVersion: helm-inlay.dev/v1
    kind: HelmValuesRecord
    metadata:
      name: held
      namespace: apps
      annotations:
        config.kubernetes.io/local-config: "true"
        helm-inlay.dev/inlaid: sha-07a2f99466e9
    version: 1
    file: held.yaml
    valuesFrom:
    - kind: ConfigMap
      name: raw
    valuesFiles:
    - v.values
    values:
      own: ${VAR}
    inlaid:
      values:
        a: 1
        b:
          c: 2
          d: 3
        own: ${VAR}
      valuesFrom:
      - kind: ConfigMap
        name: held-inlay-verbatim
        valuesKey: values.yaml
      holders:
      - kind: ConfigMap
        name: held-inlay-verbatim
  apps_lists.inlay.yaml: |
    apiVersion: helm-inlay.dev/v1
    kind: HelmValuesRecord
    metadata:
      name: lists
      namespace: apps
      annotations:
        config.kubernetes.io/local-config: "true"
        helm-inlay.dev/inlaid: sha-491361f4cb65
    version: 1
    file: lists.yaml
    valuesFrom:
    - kind: ConfigMap
      name: cm
    - kind: ConfigMap
      name: cm
      valuesExpr: '''computed'''
      targetPath: e
    - kind: Secret
      name: outside
    valuesFiles:
    - v.values
    - file: w.values
      targetPath: under
    valuesFromResource:
    - apiVersion: v1
      kind: ConfigMap
      name: cm
      live: false
      sourcePath: /metadata/name
      targetPath: r
    values:
      own: ${VAR}
      price: 5$$
    inlaid:
      values:
        m: 1
        a: 1
        b:
          c: 2
          d: 3
        own: ${VAR}
        price: 5$$
        e: computed
        under:
          w: 1
        r: cm
      valuesFrom:
      - kind: Secret
        name: outside
  apps_made.inlay.yaml: |
    apiVersion: helm-inlay.dev/v1
    kind: HelmValuesRecord
    metadata:
      name: made
      namespace: apps
      annotations:
        config.kubernetes.io/local-config: "true"
        helm-inlay.dev/inlaid: sha-2eae60c0a4bd
    version: 1
    file: apps_made.release.yaml
    values:
      own: 1
    inlaid:
      values:
        a: 1
        b:
          c: 2
          d: 3
        own: 1
      template:
        apiVersion: helm.toolkit.fluxcd.io/v2
        kind: HelmRelease
        metadata:
          name: made
          namespace: apps
        spec:
          interval: 1h
          chartRef:
            kind: OCIRepository
            name: chart
          values:
            own: 1
  apps_made.release.yaml: |
    apiVersion: helm.toolkit.fluxcd.io/v2
    kind: HelmRelease
    metadata:
      name: made
      namespace: apps
      annotations:
        helm-inlay.dev/inlaid: sha-2eae60c0a4bd
    spec:
      suspend: true
      interval: 1h
      chartRef:
        kind: OCIRepository
        name: chart
      values:
        a: 1
        b:
          c: 2
          d: 3
        own: 1
  apps_shielded.inlay.yaml: |
    apiVersion: helm-inlay.dev/v1
    kind: HelmValuesRecord
    metadata:
      name: shielded
      namespace: apps
      annotations:
        config.kubernetes.io/local-config: "true"
        helm-inlay.dev/inlaid: sha-d4970f3bba04
    version: 1
    file: shielded.yaml
    valuesFrom:
    - kind: ConfigMap
      name: raw
    inlaid:
      values:
        cost: ${NOT_A_VARIABLE}
      shielded: true
  edited.yaml: |
    apiVersion: helm.toolkit.fluxcd.io/v2
    kind: HelmRelease
    metadata:
      name: edited
      namespace: apps
      annotations:
        helm-inlay.dev/inlaid: sha-334d7ee8c282
    spec:
      interval: "1h"
      chartRef:
        kind: OCIRepository
        name: chart
      values:
        a: 9 # by hand
        b:
          c: 2
  emits.yaml: |
    apiVersion: helm.toolkit.fluxcd.io/v2
    kind: HelmRelease
    metadata:
      name: emits
      namespace: apps
      annotations:
        helm-inlay.dev/inlaid: sha-bb7f606405e9
    spec:
      interval: "1h"
      chartRef:
        kind: OCIRepository
        name: chart
      values:
        a: 1
        b:
          c: 2
          d: 3
      valuesFrom:
      - kind: Secret
        name: emits-inlay
        valuesKey: password.yaml
  empty.values: |
    resources: {}
  empty.yaml: |
    apiVersion: helm.toolkit.fluxcd.io/v2
    kind: HelmRelease
    metadata:
      name: empty
      namespace: apps
      annotations:
        helm-inlay.dev/inlaid: sha-14aee7583ccc
    spec:
      interval: "1h"
      chartRef:
        kind: OCIRepository
        name: chart
      values:
        a: 1
        b:
          c: 2
          d: 3
      valuesFrom:
      - kind: ConfigMap
        name: empty-inlay
        valuesKey: empty-values.yaml
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: empty-inlay
      namespace: apps
      labels:
        reconcile.fluxcd.io/watch: Enabled
    data:
      empty-values.yaml: |
        resources: {}
  held.yaml: |
    apiVersion: helm.toolkit.fluxcd.io/v2
    kind: HelmRelease
    metadata:
      name: held
      namespace: apps
      annotations:
        helm-inlay.dev/inlaid: sha-07a2f99466e9
    spec:
      interval: "1h"
      chartRef:
        kind: OCIRepository
        name: chart
      values:
        own: "${VAR}"
        a: 1
        b:
          c: 2
          d: 3
      valuesFrom:
      - kind: ConfigMap
        name: held-inlay-verbatim
        valuesKey: values.yaml
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: held-inlay-verbatim
      namespace: apps
      labels:
        reconcile.fluxcd.io/watch: Enabled
      annotations:
        kustomize.toolkit.fluxcd.io/substitute: disabled
    data:
      values.yaml: |
        cost: ${NOT_A_VARIABLE}
  inlay.yaml: |
    apiVersion: helm-inlay.dev/v1
    kind: HelmValues
    metadata:
      name: emit
      annotations:
        config.kubernetes.io/local-config: 'true'
    spec:
      target:
        name: emits
      layers:
      - object:
          kind: Secret
          name: password
        valuesKey: password
        targetPath: password
        secret: emit
    ---
    apiVersion: helm-inlay.dev/v1
    kind: HelmValues
    metadata:
      name: make
      annotations:
        config.kubernetes.io/local-config: 'true'
    spec:
      release:
        metadata:
          name: made
          namespace: apps
        spec:
          interval: "1h"
          chartRef:
            kind: OCIRepository
            name: chart
          values:
            own: 1
      layers:
      - file: v.values
    ---
    apiVersion: helm-inlay.dev/v1
    kind: HelmValues
    metadata:
      name: parent
      annotations:
        config.kubernetes.io/local-config: 'true'
    spec:
      target:
        name: sub
      anchors: true
      layers:
      - file: unsettled.values
      - object:
          kind: Secret
          name: outside
      - object:
          kind: Secret
          name: password
        valuesKey: password
        targetPath: password
        secret: emit
      - file: v.values
      - values:
          high: 1
        priority: 2
  lists.yaml: |
    apiVersion: helm.toolkit.fluxcd.io/v2
    kind: HelmRelease
    metadata:
      name: lists
      namespace: apps
      annotations:
        helm-inlay.dev/inlaid: sha-491361f4cb65
    spec:
      interval: "1h"
      chartRef:
        kind: OCIRepository
        name: chart
      values:
        own: "${VAR}"
        price: "5$$"
        m: 1
        a: 1
        b:
          c: 2
          d: 3
        e: computed
        under:
          w: 1
        r: cm
      valuesFrom:
      - kind: Secret
        name: outside
  objects.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: cm
      namespace: apps
      annotations:
        config.kubernetes.io/local-config: 'true'
    data:
      values.yaml: "m: 1\n"
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: raw
      namespace: apps
      annotations:
        config.kubernetes.io/local-config: 'true'
        kustomize.toolkit.fluxcd.io/substitute: disabled
    data:
      values.yaml: "cost: ${NOT_A_VARIABLE}\n"
    ---
    apiVersion: v1
    kind: Secret
    metadata:
      name: password
      namespace: apps
      annotations:
        config.kubernetes.io/local-config: 'true'
    data:
      password: "aHVudGVyMg=="
    ---
    apiVersion: v1
    kind: Secret
    metadata:
      name: outside
      namespace: apps
    data:
      values.yaml: "ejogMQo="
  shielded.yaml: |
    apiVersion: helm.toolkit.fluxcd.io/v2
    kind: HelmRelease
    metadata:
      name: shielded
      namespace: apps
      annotations:
        kustomize.toolkit.fluxcd.io/substitute: disabled
        helm-inlay.dev/inlaid: sha-d4970f3bba04
    spec:
      interval: "1h"
      chartRef:
        kind: OCIRepository
        name: chart
      values:
        cost: ${NOT_A_VARIABLE}
  sub/.krmignore: |
    *.values
  sub/Kptfile: |
    apiVersion: kpt.dev/v1
    kind: Kptfile
    metadata:
      name: sub
      annotations:
        config.kubernetes.io/local-config: 'true'
    pipeline:
      mutators:
      - exec: helm-inlay
  sub/apps_sub.inlay-secret.yaml: |
    apiVersion: v1
    kind: Secret
    metadata:
      name: sub-inlay
      namespace: apps
      labels:
        reconcile.fluxcd.io/watch: Enabled
    data:
      password.yaml: cGFzc3dvcmQ6IGh1bnRlcjIK
  sub/apps_sub.inlay.yaml: |
    apiVersion: helm-inlay.dev/v1
    kind: HelmValuesRecord
    metadata:
      name: sub
      namespace: apps
      annotations:
        config.kubernetes.io/local-config: "true"
        helm-inlay.dev/inlaid: sha-e35c90178279
    version: 1
    file: release.yaml
    valuesFiles:
    - s.values
    inlaid:
      values:
        a: 1
        b:
          c: 2
          d: 3
        high: 1
      valuesFrom:
      - kind: ConfigMap
        name: sub-inlay
        valuesKey: s-values.yaml
      - kind: ConfigMap
        name: sub-inlay
        valuesKey: unsettled-values.yaml
      - kind: Secret
        name: outside
      - kind: Secret
        name: sub-inlay
        valuesKey: password.yaml
      holders:
      - kind: ConfigMap
        name: sub-inlay
      - kind: Secret
        name: sub-inlay
      layers:
      - label: unsettled.values
        text: |
          ${LINE}
          u: 1
        reason: it is not YAML until Flux substitutes it; make each ${VAR} a value of its own
        package: ..
      - label: Secret outside
        ref:
          kind: Secret
          name: outside
        package: ..
      - label: v.values
        values:
          a: 1
          b:
            c: 2
            d: 3
        package: ..
      - label: Secret apps/password
        priority: 2
        package: ..
        targets:
        - - password
        secret:
          kind: Secret
          name: sub-inlay
          valuesKey: password.yaml
      - label: layer 5 of HelmValues parent
        priority: 2
        values:
          high: 1
        package: ..
      anchors: ^&|^^
  sub/release.yaml: |
    apiVersion: helm.toolkit.fluxcd.io/v2
    kind: HelmRelease
    metadata:
      name: sub
      namespace: apps
      annotations:
        helm-inlay.dev/inlaid: sha-e35c90178279
    spec:
      interval: "1h"
      chartRef:
        kind: OCIRepository
        name: chart
      values:
        a: 1
        b:
          c: 2
          d: 3
        high: 1
      valuesFrom:
      - kind: ConfigMap
        name: sub-inlay
        valuesKey: s-values.yaml
      - kind: ConfigMap
        name: sub-inlay
        valuesKey: unsettled-values.yaml
      - kind: Secret
        name: outside
      - kind: Secret
        name: sub-inlay
        valuesKey: password.yaml
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: sub-inlay
      namespace: apps
      labels:
        reconcile.fluxcd.io/watch: Enabled
    data:
      s-values.yaml: |
        s: 1
      unsettled-values.yaml: |
        ${LINE}
        u: 1
  sub/s.values: |
    s: 1
  unsettled.values: |
    ${LINE}
    u: 1
  v.values: |
    a: 1
    b: {c: 2, d: 3}
  w.values: |
    w: 1
change:
  v.values: |
    a: 2
    b: {c: 5, d: 4}
    new: 1
  sub/s.values: |
    t: 1
then:
  apps_edited.inlay.yaml: |
    apiVersion: helm-inlay.dev/v1
    kind: HelmValuesRecord
    metadata:
      name: edited
      namespace: apps
      annotations:
        config.kubernetes.io/local-config: "true"
        helm-inlay.dev/inlaid: sha-b84e3d8ee483
    version: 1
    file: edited.yaml
    valuesFiles:
    - v.values
    inlaid:
      values:
        a: 9
        b:
          c: 5
        new: 1
    values:
      a: 9
    edited:
    - - a
    removed:
    - - b
      - d
  apps_emits.inlay.yaml: |
    apiVersion: helm-inlay.dev/v1
    kind: HelmValuesRecord
    metadata:
      name: emits
      namespace: apps
      annotations:
        config.kubernetes.io/local-config: "true"
        helm-inlay.dev/inlaid: sha-27c9106a0efe
    version: 1
    file: emits.yaml
    valuesFiles:
    - v.values
    inlaid:
      values:
        a: 2
        b:
          c: 5
          d: 4
        new: 1
      valuesFrom:
      - kind: Secret
        name: emits-inlay
        valuesKey: password.yaml
      holders:
      - kind: Secret
        name: emits-inlay
  apps_empty.inlay.yaml: |
    apiVersion: helm-inlay.dev/v1
    kind: HelmValuesRecord
    metadata:
      name: empty
      namespace: apps
      annotations:
        config.kubernetes.io/local-config: "true"
        helm-inlay.dev/inlaid: sha-e588e924e8d8
    version: 1
    file: empty.yaml
    valuesFiles:
    - v.values
    - empty.values
    inlaid:
      values:
        a: 2
        b:
          c: 5
          d: 4
        new: 1
      valuesFrom:
      - kind: ConfigMap
        name: empty-inlay
        valuesKey: empty-values.yaml
      holders:
      - kind: ConfigMap
        name: empty-inlay
  apps_held.inlay.yaml: |
    apiVersion: helm-inlay.dev/v1
    kind: HelmValuesRecord
    metadata:
      name: held
      namespace: apps
      annotations:
        config.kubernetes.io/local-config: "true"
        helm-inlay.dev/inlaid: sha-eec77627b0ad
    version: 1
    file: held.yaml
    valuesFrom:
    - kind: ConfigMap
      name: raw
    valuesFiles:
    - v.values
    values:
      own: ${VAR}
    inlaid:
      values:
        a: 2
        b:
          c: 5
          d: 4
        own: ${VAR}
        new: 1
      valuesFrom:
      - kind: ConfigMap
        name: held-inlay-verbatim
        valuesKey: values.yaml
      holders:
      - kind: ConfigMap
        name: held-inlay-verbatim
  apps_lists.inlay.yaml: |
    apiVersion: helm-inlay.dev/v1
    kind: HelmValuesRecord
    metadata:
      name: lists
      namespace: apps
      annotations:
        config.kubernetes.io/local-config: "true"
        helm-inlay.dev/inlaid: sha-550f95393f78
    version: 1
    file: lists.yaml
    valuesFrom:
    - kind: ConfigMap
      name: cm
    - kind: ConfigMap
      name: cm
      valuesExpr: '''computed'''
      targetPath: e
    - kind: Secret
      name: outside
    valuesFiles:
    - v.values
    - file: w.values
      targetPath: under
    valuesFromResource:
    - apiVersion: v1
      kind: ConfigMap
      name: cm
      live: false
      sourcePath: /metadata/name
      targetPath: r
    values:
      own: ${VAR}
      price: 5$$
    inlaid:
      values:
        m: 1
        a: 2
        b:
          c: 5
          d: 4
        own: ${VAR}
        price: 5$$
        e: computed
        under:
          w: 1
        r: cm
        new: 1
      valuesFrom:
      - kind: Secret
        name: outside
  apps_made.inlay.yaml: |
    apiVersion: helm-inlay.dev/v1
    kind: HelmValuesRecord
    metadata:
      name: made
      namespace: apps
      annotations:
        config.kubernetes.io/local-config: "true"
        helm-inlay.dev/inlaid: sha-7dda233ac11d
    version: 1
    file: apps_made.release.yaml
    values:
      own: 1
    inlaid:
      values:
        a: 2
        b:
          c: 5
          d: 4
        own: 1
        new: 1
      template:
        apiVersion: helm.toolkit.fluxcd.io/v2
        kind: HelmRelease
        metadata:
          name: made
          namespace: apps
        spec:
          interval: 1h
          chartRef:
            kind: OCIRepository
            name: chart
          values:
            own: 1
  apps_made.release.yaml: |
    apiVersion: helm.toolkit.fluxcd.io/v2
    kind: HelmRelease
    metadata:
      name: made
      namespace: apps
      annotations:
        helm-inlay.dev/inlaid: sha-7dda233ac11d
    spec:
      suspend: true
      interval: 1h
      chartRef:
        kind: OCIRepository
        name: chart
      values:
        a: 2
        b:
          c: 5
          d: 4
        own: 1
        new: 1
  edited.yaml: |
    apiVersion: helm.toolkit.fluxcd.io/v2
    kind: HelmRelease
    metadata:
      name: edited
      namespace: apps
      annotations:
        helm-inlay.dev/inlaid: sha-b84e3d8ee483
    spec:
      interval: "1h"
      chartRef:
        kind: OCIRepository
        name: chart
      values:
        a: 9 # by hand
        b:
          c: 5
        new: 1
  emits.yaml: |
    apiVersion: helm.toolkit.fluxcd.io/v2
    kind: HelmRelease
    metadata:
      name: emits
      namespace: apps
      annotations:
        helm-inlay.dev/inlaid: sha-27c9106a0efe
    spec:
      interval: "1h"
      chartRef:
        kind: OCIRepository
        name: chart
      values:
        a: 2
        b:
          c: 5
          d: 4
        new: 1
      valuesFrom:
      - kind: Secret
        name: emits-inlay
        valuesKey: password.yaml
  empty.yaml: |
    apiVersion: helm.toolkit.fluxcd.io/v2
    kind: HelmRelease
    metadata:
      name: empty
      namespace: apps
      annotations:
        helm-inlay.dev/inlaid: sha-e588e924e8d8
    spec:
      interval: "1h"
      chartRef:
        kind: OCIRepository
        name: chart
      values:
        a: 2
        b:
          c: 5
          d: 4
        new: 1
      valuesFrom:
      - kind: ConfigMap
        name: empty-inlay
        valuesKey: empty-values.yaml
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: empty-inlay
      namespace: apps
      labels:
        reconcile.fluxcd.io/watch: Enabled
    data:
      empty-values.yaml: |
        resources: {}
  held.yaml: |
    apiVersion: helm.toolkit.fluxcd.io/v2
    kind: HelmRelease
    metadata:
      name: held
      namespace: apps
      annotations:
        helm-inlay.dev/inlaid: sha-eec77627b0ad
    spec:
      interval: "1h"
      chartRef:
        kind: OCIRepository
        name: chart
      values:
        own: "${VAR}"
        a: 2
        b:
          c: 5
          d: 4
        new: 1
      valuesFrom:
      - kind: ConfigMap
        name: held-inlay-verbatim
        valuesKey: values.yaml
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: held-inlay-verbatim
      namespace: apps
      labels:
        reconcile.fluxcd.io/watch: Enabled
      annotations:
        kustomize.toolkit.fluxcd.io/substitute: disabled
    data:
      values.yaml: |
        cost: ${NOT_A_VARIABLE}
  lists.yaml: |
    apiVersion: helm.toolkit.fluxcd.io/v2
    kind: HelmRelease
    metadata:
      name: lists
      namespace: apps
      annotations:
        helm-inlay.dev/inlaid: sha-550f95393f78
    spec:
      interval: "1h"
      chartRef:
        kind: OCIRepository
        name: chart
      values:
        own: "${VAR}"
        price: "5$$"
        m: 1
        a: 2
        b:
          c: 5
          d: 4
        e: computed
        under:
          w: 1
        r: cm
        new: 1
      valuesFrom:
      - kind: Secret
        name: outside
  sub/apps_sub.inlay.yaml: |
    apiVersion: helm-inlay.dev/v1
    kind: HelmValuesRecord
    metadata:
      name: sub
      namespace: apps
      annotations:
        config.kubernetes.io/local-config: "true"
        helm-inlay.dev/inlaid: sha-cc6d12c35164
    version: 1
    file: release.yaml
    valuesFiles:
    - s.values
    inlaid:
      values:
        a: 2
        b:
          c: 5
          d: 4
        high: 1
        new: 1
      valuesFrom:
      - kind: ConfigMap
        name: sub-inlay
        valuesKey: s-values.yaml
      - kind: ConfigMap
        name: sub-inlay
        valuesKey: unsettled-values.yaml
      - kind: Secret
        name: outside
      - kind: Secret
        name: sub-inlay
        valuesKey: password.yaml
      holders:
      - kind: ConfigMap
        name: sub-inlay
      - kind: Secret
        name: sub-inlay
      layers:
      - label: unsettled.values
        text: |
          ${LINE}
          u: 1
        reason: it is not YAML until Flux substitutes it; make each ${VAR} a value of its own
        package: ..
      - label: Secret outside
        ref:
          kind: Secret
          name: outside
        package: ..
      - label: v.values
        values:
          a: 2
          b:
            c: 5
            d: 4
          new: 1
        package: ..
      - label: Secret apps/password
        priority: 2
        package: ..
        targets:
        - - password
        secret:
          kind: Secret
          name: sub-inlay
          valuesKey: password.yaml
      - label: layer 5 of HelmValues parent
        priority: 2
        values:
          high: 1
        package: ..
      anchors: ^&|^^
  sub/release.yaml: |
    apiVersion: helm.toolkit.fluxcd.io/v2
    kind: HelmRelease
    metadata:
      name: sub
      namespace: apps
      annotations:
        helm-inlay.dev/inlaid: sha-cc6d12c35164
    spec:
      interval: "1h"
      chartRef:
        kind: OCIRepository
        name: chart
      values:
        a: 2
        b:
          c: 5
          d: 4
        high: 1
        new: 1
      valuesFrom:
      - kind: ConfigMap
        name: sub-inlay
        valuesKey: s-values.yaml
      - kind: ConfigMap
        name: sub-inlay
        valuesKey: unsettled-values.yaml
      - kind: Secret
        name: outside
      - kind: Secret
        name: sub-inlay
        valuesKey: password.yaml
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: sub-inlay
      namespace: apps
      labels:
        reconcile.fluxcd.io/watch: Enabled
    data:
      s-values.yaml: |
        t: 1
      unsettled-values.yaml: |
        ${LINE}
        u: 1
