"""These tables give the controllers' versions and default feature gates of each Flux release."""

from __future__ import annotations

import re

# This is a Flux release without its patch number, such as (2, 9).
Minor = tuple[int, int]

NEWEST: Minor = (2, 9)
KUSTOMIZE, HELM, SOURCE = CONTROLLERS = (
    "kustomize-controller",
    "helm-controller",
    "source-controller",
)

# Each gate maps a minor release of Flux 2 to the default that it has from then on.
_IN_ALL = {"CacheSecretsAndConfigMaps": {0: False}, "ObjectLevelWorkloadIdentity": {6: False}}
_IN_APPLIERS = {
    "AdditiveCELDependencyCheck": {7: False},
    "DirectSourceFetch": {8: False},
    "DisableConfigWatchers": {8: False},
    "ExternalArtifact": {7: False},
}
_DEFAULTS: dict[str, dict[str, dict[int, bool]]] = {
    KUSTOMIZE: {
        **_IN_ALL,
        **_IN_APPLIERS,
        "CancelHealthCheckOnNewRevision": {7: False},
        "DisableFailFastBehavior": {1: False},
        "DisableStatusPollerCache": {0: False, 2: True},
        "GroupChangeLog": {5: False},
        "MigrateAPIVersion": {9: False},
        "StrictPostBuildSubstitutions": {3: False, 9: True},
    },
    HELM: {
        **_IN_ALL,
        **_IN_APPLIERS,
        "AdoptLegacyReleases": {2: True, 8: False},
        "AllowDNSLookups": {0: False},
        "CancelHealthCheckOnNewRevision": {8: False},
        "CorrectDrift": {0: True, 2: False},
        "DefaultToRetryOnFailure": {9: False},
        "DetectDrift": {0: False},
        "DisableChartDigestTracking": {6: False},
        "ObjectLevelWorkloadIdentity": {7: False},
        "OOMWatch": {0: False},
        "UseHelm3Defaults": {8: False},
    },
    SOURCE: _IN_ALL,
}


def default_gates(controller: str, release: Minor) -> dict[str, bool]:
    """We list no gates for Flux before 2.0, or for controllers other than `CONTROLLERS`."""
    return {
        gate: defaults[max(since)]
        for gate, defaults in sorted(_DEFAULTS.get(controller, {}).items())
        if (since := [minor for minor in defaults if (2, minor) <= release])
    }


def minor_of(version: str) -> Minor | None:
    found = re.match(r"v?(\d+)\.(\d+)\b", version)
    return (int(found[1]), int(found[2])) if found else None


def release_with(controller: str, version: str) -> Minor | None:
    """Return the release of Flux 2 that came with this version of a controller."""
    minor = minor_of(version)
    if not minor or controller not in CONTROLLERS:
        return None
    if controller == HELM and (0, 35) <= minor < (1, 0):
        return 2, minor[1] - 35
    # helm-controller reached 1.0 with Flux 2.3, and the others with Flux 2.0.
    return (2, minor[1] + 3 * (controller == HELM)) if minor[0] == 1 else None
