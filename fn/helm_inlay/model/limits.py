"""Input that exceeds one of these sizes or times is refused."""

MIB = 1 << 20

FILE_BYTES = 16 * MIB
RESOURCE_LIST_BYTES = 256 * MIB
DEPTH = 200
NODES = 1_000_000
BYTES_PER_NODE = FILE_BYTES // NODES  # When an alias is expanded, a long text counts as many nodes.
SOURCE_BYTES = 1024 * MIB

# This is etcd's default request limit, less room for the status and Flux's labels.
RELEASE_BYTES = 3 * MIB // 2 - 16_384
CONFIG_MAP_BYTES = MIB

EXPRESSION_SECONDS = 1.5
EXPRESSION_BYTES = 192 * MIB
JSONPATH_VISITS = 3 * NODES
NETWORK_SECONDS = 10.0

CHART_BYTES = 100 * MIB  # This is Helm's own limit for an unpacked chart.
HELM_SECONDS = 120.0
RESULT_CACHE_BYTES = 200 * MIB
SCHEMA_DOCUMENTS = 200
TEMPLATE_STEPS = 400_000
