# A FluxInstance that follows the artifact of its cluster. The operator calls the source flux-system.
apiVersion: fluxcd.controlplane.io/v1
kind: FluxInstance
metadata:
  name: flux
  namespace: flux-system
spec:
  distribution:
    version: 2.8.x
    registry: ghcr.io/fluxcd
  sync:
    kind: OCIRepository
    url: oci://registry.example.com/fleet/clusters/staging
    ref: latest
    path: clusters/staging
