replicaCount: 3
