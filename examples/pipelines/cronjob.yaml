# Keeps one release's live values fresh from inside the cluster. The job owns the release, so no
# Flux Kustomization should apply it too. It may read one object and write one release.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: refresh-podinfo
  namespace: apps
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: refresh-podinfo
  namespace: apps
rules:
- apiGroups: [network.example.com]
  resources: [networkproviders]
  resourceNames: [main]
  verbs: [get]
- apiGroups: [helm.toolkit.fluxcd.io]
  resources: [helmreleases]
  resourceNames: [podinfo]
  verbs: [get, create, patch] # server-side apply names the object, so `create` is limited too
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: refresh-podinfo
  namespace: apps
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: refresh-podinfo
subjects:
- kind: ServiceAccount
  name: refresh-podinfo
  namespace: apps
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: refresh-podinfo
  namespace: apps
data:
  input.yaml: |
    apiVersion: config.kubernetes.io/v1
    kind: ResourceList
    items:
    - apiVersion: helm.toolkit.fluxcd.io/v2
      kind: HelmRelease
      metadata: {name: podinfo, namespace: apps}
      spec:
        interval: 1h
        chartRef: {kind: OCIRepository, name: podinfo}
        valuesFromResource:
        - apiVersion: network.example.com/v1
          kind: NetworkProvider
          name: main
          sourcePath: /status/networkID
          targetPath: network.id
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: refresh-podinfo
  namespace: apps
spec:
  schedule: "*/15 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 1
      template:
        spec:
          serviceAccountName: refresh-podinfo
          restartPolicy: Never
          securityContext:
            runAsNonRoot: true
            runAsUser: 65534
            seccompProfile: {type: RuntimeDefault}
          initContainers:
          - name: render
            image: registry.example.com/helm-inlay:0.2.0 # built from the Dockerfile
            command:
            - sh
            - -ec
            - |
              helm-inlay < /pkg/input.yaml > /out/release.yaml
              echo 'resources: [release.yaml]' > /out/kustomization.yaml
            securityContext: &locked-down
              allowPrivilegeEscalation: false
              readOnlyRootFilesystem: true
              capabilities: {drop: [ALL]}
            volumeMounts:
            - {name: spec, mountPath: /pkg}
            - {name: out, mountPath: /out}
          containers:
          - name: apply
            image: registry.k8s.io/kubectl:v1.34.0
            command: [kubectl, apply, --server-side, --field-manager=helm-inlay, -k, /out]
            securityContext: *locked-down
            volumeMounts:
            - {name: out, mountPath: /out}
          volumes:
          - {name: spec, configMap: {name: refresh-podinfo}}
          - {name: out, emptyDir: {}}
