#!/bin/sh
# The kustomize plugin that hands a stop's objects to helm-inlay's process, and prints its reply.
# A plugin costs kustomize a tenth of what a function does, and a pipe less than starting Python.
PATH=$PATH:/usr/bin:/bin
{ echo "$2"; cat; } > "$HELM_INLAY_RELAY.request" && exec cat "$HELM_INLAY_RELAY.reply"
