# What each release wrote in a run that could not see the build, and what it made of that with `config`. Do not edit.
0.1.0:
  items: |
    apiVersion: helm.toolkit.fluxcd.io/v2
    kind: HelmRelease
    metadata:
      name: app
      namespace: apps
      annotations:
        kustomize.config.k8s.io/id: "kind: HelmRelease\nname: app\n"
    spec:
      interval: "1h"
      chartRef:
        kind: OCIRepository
        name: chart
      valuesFrom:
      - kind: ConfigMap
        name: app-inlay
        valuesKey: values.yaml
      - kind: ConfigMap
        name: app-inlay
        valuesKey: layer-1-of-HelmValues-base.yaml
      - kind: Secret
        name: outside
      - kind: Secret
        name: app-inlay
        valuesKey: password.yaml
      values:
        own: "${VAR}"
        high: base
    ---
    apiVersion: helm.toolkit.fluxcd.io/v2
    kind: HelmRelease
    metadata:
      name: second
      namespace: apps
      annotations:
        kustomize.config.k8s.io/id: "kind: HelmRelease\nname: second\n"
    spec:
      interval: "1h"
      chartRef:
        kind: OCIRepository
        name: chart
      valuesFrom:
      - kind: ConfigMap
        name: raw
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: raw
      namespace: apps
      annotations:
        kustomize.toolkit.fluxcd.io/substitute: disabled
        internal.config.kubernetes.io/needsHashSuffix: enabled
        kustomize.config.k8s.io/id: "kind: ConfigMap\nname: raw\n"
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
        kustomize.config.k8s.io/id: "kind: Secret\nname: password\n"
    data:
      password: "aHVudGVyMg=="
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: app-inlay
      namespace: apps
      labels:
        reconcile.fluxcd.io/watch: Enabled
    data:
      values.yaml: "a: map\nb: map\n"
      layer-1-of-HelmValues-base.yaml: "b: base\nc: base\n"
    ---
    apiVersion: v1
    kind: Secret
    metadata:
      name: app-inlay
      namespace: apps
      labels:
        reconcile.fluxcd.io/watch: Enabled
    data:
      password.yaml: cGFzc3dvcmQ6IGh1bnRlcjIK
    ---
    apiVersion: helm-inlay.dev/v1
    kind: HelmValuesRecord
    metadata:
      name: apps.app.inlay
      annotations:
        config.kubernetes.io/local-config: 'true'
    version: 1
    session: false
    content: "eAGNVMFq4zAUvO9XGLFHO90UFhbfloVSKHvZQi5NDs/xcyJqS0aS3abG/74jW0qybVL2ZFt6mjfzRuNBKGpY5ILaVqTTh21pG1Yslgz7Civyb6mwjhy2BtFT3bG9M7oR+dMgnqUqgfFLq0ruflNEwlIvxvS4/8hbwy60wabunJUli3GTBkSPrV8U9r4Oq59/RpwWUtUkAR+7fqhJxV7u9jhTkAVYxPoPdhCdefgDOM2SHvjgWU/yFgdq6nP+F/RdQwAmm2yZ6Sq757pZTYCZJ/gB9epUrg/uWteWrH3Rpgw9MNa9rks2cO9Tl054n7h1VgTgSeCMW1PBNaY2LSXLRFfJSXMymRLH670rolOp2MZXmEaVYyPypWcQEefRJOhsb6I2WNUaqY10cOo2FY7Mjp1n8iSONRswtPNtQ8dwPd8P+iQo0pvdjyhhiueEZom3lyWeaH2PgF7vP5dz3Izj+AVmUCtXMEZqf9n7JVRdCFHDjkpy5GFCTvsQn3cpJaU0wgk4TGJAZjBMRfViO0Vy8dwV+GbHdiH1jWIu7T3Z/WNXVfIVBJDxoubSs+is04184+PRH9MZn8CJYp4cY7BWnlSe9GslRlgYqZ7HB3+WPGmoXasiPFG6+QsWdn+a"
  config: |
    apiVersion: helm-inlay.dev/v1
    kind: HelmValues
    metadata:
      name: top
      annotations:
        config.kubernetes.io/function: "exec:\n  path: helm-inlay\n"
    spec:
      layers:
      - values:
          "c": top
          high: top
          own: top
  then: |
    apiVersion: helm.toolkit.fluxcd.io/v2
    kind: HelmRelease
    metadata:
      name: app
      namespace: apps
      annotations:
        kustomize.config.k8s.io/id: "kind: HelmRelease\nname: app\n"
    spec:
      interval: "1h"
      chartRef:
        kind: OCIRepository
        name: chart
      valuesFrom:
      - kind: ConfigMap
        name: app-inlay
        valuesKey: values.yaml
      - kind: ConfigMap
        name: app-inlay
        valuesKey: layer-1-of-HelmValues-base.yaml
      - kind: ConfigMap
        name: app-inlay
        valuesKey: layer-1-of-HelmValues-top.yaml
      - kind: Secret
        name: outside
      - kind: Secret
        name: app-inlay
        valuesKey: password.yaml
      values:
        own: "${VAR}"
        high: base
    ---
    apiVersion: helm.toolkit.fluxcd.io/v2
    kind: HelmRelease
    metadata:
      name: second
      namespace: apps
      annotations:
        kustomize.config.k8s.io/id: "kind: HelmRelease\nname: second\n"
        kustomize.toolkit.fluxcd.io/substitute: disabled
    spec:
      interval: "1h"
      chartRef:
        kind: OCIRepository
        name: chart
      values:
        cost: "${NOT_A_VARIABLE}"
        "c": top
        high: top
        own: top
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: app-inlay
      namespace: apps
      labels:
        reconcile.fluxcd.io/watch: Enabled
    data:
      values.yaml: "a: map\nb: map\n"
      layer-1-of-HelmValues-base.yaml: "b: base\nc: base\n"
      layer-1-of-HelmValues-top.yaml: "c: top\nhigh: top\nown: top\n"
    ---
    apiVersion: v1
    kind: Secret
    metadata:
      name: app-inlay
      namespace: apps
      labels:
        reconcile.fluxcd.io/watch: Enabled
    data:
      password.yaml: cGFzc3dvcmQ6IGh1bnRlcjIK
0.2.0:
  items: |
    apiVersion: helm.toolkit.fluxcd.io/v2
    kind: HelmRelease
    metadata:
      name: app
      namespace: apps
      annotations:
        kustomize.config.k8s.io/id: "kind: HelmRelease\nname: app\n"
    spec:
      interval: "1h"
      chartRef:
        kind: OCIRepository
        name: chart
      valuesFrom:
      - kind: ConfigMap
        name: app-inlay
        valuesKey: values.yaml
      - kind: ConfigMap
        name: app-inlay
        valuesKey: layer-1-of-HelmValues-base.yaml
      - kind: Secret
        name: outside
      - kind: Secret
        name: app-inlay
        valuesKey: password.yaml
      values:
        own: "${VAR}"
        high: base
    ---
    apiVersion: helm.toolkit.fluxcd.io/v2
    kind: HelmRelease
    metadata:
      name: second
      namespace: apps
      annotations:
        kustomize.config.k8s.io/id: "kind: HelmRelease\nname: second\n"
    spec:
      interval: "1h"
      chartRef:
        kind: OCIRepository
        name: chart
      valuesFrom:
      - kind: ConfigMap
        name: raw
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: raw
      namespace: apps
      annotations:
        kustomize.toolkit.fluxcd.io/substitute: disabled
        internal.config.kubernetes.io/needsHashSuffix: enabled
        kustomize.config.k8s.io/id: "kind: ConfigMap\nname: raw\n"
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
        kustomize.config.k8s.io/id: "kind: Secret\nname: password\n"
    data:
      password: "aHVudGVyMg=="
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: app-inlay
      namespace: apps
      labels:
        reconcile.fluxcd.io/watch: Enabled
    data:
      values.yaml: "a: map\nb: map\n"
      layer-1-of-HelmValues-base.yaml: "b: base\nc: base\n"
    ---
    apiVersion: v1
    kind: Secret
    metadata:
      name: app-inlay
      namespace: apps
      labels:
        reconcile.fluxcd.io/watch: Enabled
    data:
      password.yaml: cGFzc3dvcmQ6IGh1bnRlcjIK
    ---
    apiVersion: helm-inlay.dev/v1
    kind: HelmValuesRecord
    metadata:
      name: apps.app.inlay
      annotations:
        config.kubernetes.io/local-config: 'true'
    version: 1
    content: "eAGNVMFq4zAQve9XmGGPdropLCy+LQulUPayhVyaHMbxOBGVJSPJblPjf9+RLCXZNil7si2N3rw3T88jKGwJSsCugzx82A63ccXykiFfYaH8loN16HhrhAFlT/bO6BbKpxGehaoZ45dWjdj9xoTESwNM+XH/kbaGXGzDm7p3VtQE0yaPiB5bvyje+zqufv6Z+DQIJVEwfOr6oSaHvdjt+UyFlsES1n+wY9GFhz8wp1nSAx086yBvccBWnvO/oO8aAmOSKZaFbop7ku0qABae4AfUq1O5PrhrXTu09kWbOvbgse61rMmwe5+6dML7xK2zIgYOAmdciRVJnlpYypaZbrKT5iyYksbrvauSUzls0+vk+yaceSAZ97M3SREb1BmhjXDsz20ODs2OnO//BMeaDfOy8x3jPvFSvh/vSUYiNXueUOLszgnNwm4vCzvR+p4Avcp/ruS0mabpC1uAnVixHUL7Kz4sWdWF6LTksEaHHiamc4iheZdNVEpzJBmOJzFyUhwZhXKxDUFcPPcVf5MjuxD6RhHV9h7t/rFvGvHKBDjZlaTas+it0614o+PRH+GMz12gWGbHy79WnlSZDWsF7Bskqueh4f9JmbXYrVUVn1y6+QsiBXyt"
  config: |
    apiVersion: helm-inlay.dev/v1
    kind: HelmValues
    metadata:
      name: top
      annotations:
        config.kubernetes.io/function: "exec:\n  path: helm-inlay\n"
    spec:
      layers:
      - values:
          "c": top
          high: top
          own: top
  then: |
    apiVersion: helm.toolkit.fluxcd.io/v2
    kind: HelmRelease
    metadata:
      name: app
      namespace: apps
      annotations:
        kustomize.config.k8s.io/id: "kind: HelmRelease\nname: app\n"
    spec:
      interval: "1h"
      chartRef:
        kind: OCIRepository
        name: chart
      valuesFrom:
      - kind: ConfigMap
        name: app-inlay
        valuesKey: values.yaml
      - kind: ConfigMap
        name: app-inlay
        valuesKey: layer-1-of-HelmValues-base.yaml
      - kind: ConfigMap
        name: app-inlay
        valuesKey: layer-1-of-HelmValues-top.yaml
      - kind: Secret
        name: outside
      - kind: Secret
        name: app-inlay
        valuesKey: password.yaml
      values:
        own: "${VAR}"
        high: base
    ---
    apiVersion: helm.toolkit.fluxcd.io/v2
    kind: HelmRelease
    metadata:
      name: second
      namespace: apps
      annotations:
        kustomize.config.k8s.io/id: "kind: HelmRelease\nname: second\n"
        kustomize.toolkit.fluxcd.io/substitute: disabled
    spec:
      interval: "1h"
      chartRef:
        kind: OCIRepository
        name: chart
      values:
        cost: "${NOT_A_VARIABLE}"
        "c": top
        high: top
        own: top
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: app-inlay
      namespace: apps
      labels:
        reconcile.fluxcd.io/watch: Enabled
    data:
      values.yaml: "a: map\nb: map\n"
      layer-1-of-HelmValues-base.yaml: "b: base\nc: base\n"
      layer-1-of-HelmValues-top.yaml: "c: top\nhigh: top\nown: top\n"
    ---
    apiVersion: v1
    kind: Secret
    metadata:
      name: app-inlay
      namespace: apps
      labels:
        reconcile.fluxcd.io/watch: Enabled
    data:
      password.yaml: cGFzc3dvcmQ6IGh1bnRlcjIK
