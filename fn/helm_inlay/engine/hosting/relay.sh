#!/bin/sh
# This script hands a step's input to helm-inlay's process, and prints the reply: see relay.py.
# Its last argument is the step's number. kustomize puts the path of a config file before that.
PATH=$PATH:/usr/bin:/bin
shift $(($# - 1))
{ echo "$1"; cat; } > "$HELM_INLAY_RELAY.request" &&
{ read -r verdict && [ "$verdict" = ok ] && exec cat; } < "$HELM_INLAY_RELAY.reply"
