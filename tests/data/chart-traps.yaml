# Charts that make a key look idle when it is not, or hide one that is.
#
# `files` is the chart. A template that does not start with `{{- define` or `apiVersion` is the data
# of a ConfigMap. Each case gives `values`, and the `faults` in them as "KIND PATH [MEANT]".
# `unknown` and `extensible` list paths. `alive` has values under which the real Helm shows that
# each key in `values` does something, which is why it must not be reported.

plain:
  files:
    values.yaml: |
      replicas: 1
      image: {repository: app, tag: "1"}
      operator: {name: op}
      resources: {operator: {limits: {cpu: 1}}}
      hosts: []
      leftover: 1
    templates/a.yaml: |
      replicas: {{ .Values.replicas }}
      image: {{ .Values.image.repository }}:{{ .Values.image.tag }}
      policy: {{ .Values.image.pullPolicy | default "Always" }}
      name: {{ .Values.operator.name }}
      resources: {{ toJson .Values.resources.operator }}
      {{- range $i, $host := .Values.hosts }}
      host{{ $i }}: {{ $host.name }}{{ range $host.paths }}{{ .path }}{{ end }}
      {{- end }}
  cases:
    misspelt at each depth:
      values: {replicsa: 2, image: {tga: "2"}, hosts: [{name: a}, {name: b, paths: [{pth: /}]}]}
      faults:
        - no-effect replicsa replicas
        - no-effect image.tga image.tag
        - no-effect hosts[1].paths[0].pth hosts[1].paths[0].path
    misplaced:
      values: {operator: {resources: {limits: {cpu: 2}}}, tag: "2", image: {replicas: 3}}
      faults:
        - no-effect operator.resources resources.operator
        - no-effect tag image.tag
        - no-effect image.replicas
    a path written as one key:
      values: {image.tag: "2"}
      faults: ['no-effect image\.tag image.tag']
    like nothing:
      values: {database: {host: db}, gone: null}
      faults: [no-effect database, no-effect gone]
    declared, though nothing reads it:
      values: {leftover: 2}
    equal to the template's own fallback:
      values: {image: {pullPolicy: Always}}

free-form:
  files:
    values.yaml: |
      annotations: {}
      security: {runAsUser: 1, enabled: false}
      env: {}
      ports: {web: {port: 80}}
      printed: {}
    templates/a.yaml: |
      {{- if .Values.security.enabled }}
      annotations: {{ toJson .Values.annotations }}
      security: {{ omit .Values.security "enabled" | toYaml | nindent 2 }}
      {{- range $name, $value := .Values.env }}
      {{ $name }}: {{ $value | quote }}
      {{- end }}
      printed: {{ .Values.printed | quote }}
      {{- with .Values.marker }}
      marked: true
      {{- end }}
      {{- end }}
      {{- range $name, $port := .Values.ports }}
      {{ $name }}: {{ $port.port }}
      {{- end }}
  cases:
    while the feature is off:
      values:
        annotations: {a: b}
        security: {runAsUsers: 2, fsGroup: 1}
        env: {A: b}
        printed: {a: b}
        marker: {anything: 1}
        ports: {webb: {port: 81}}
      alive: {security: {enabled: true}}
    below a name of the user's:
      values: {ports: {admin: {port: 1, prot: 2}}}
      faults: [no-effect ports.admin.prot ports.admin.port]

disabled:
  files:
    values.yaml: "ingress: {enabled: false}"
    templates/a.yaml: |
      {{- with .Values.ingress }}{{ if .enabled }}
      class: {{ .className }}
      tls: {{ dig "tls" "secret" "" . }}
      other: {{ index $.Values "other-key" }}
      {{- end }}{{ end }}
  cases:
    undeclared keys of a feature that is off:
      values: {ingress: {className: nginx, tls: {secret: s}}, other-key: 1}
      alive: {ingress: {enabled: true}}
    a misspelling there is still one:
      values: {ingress: {enabeld: true, tls: {secert: s}}}
      faults:
        - no-effect ingress.enabeld ingress.enabled
        - no-effect ingress.tls.secert ingress.tls.secret

tpl:
  files:
    values.yaml: |
      enabled: false
      host: "{{ .Values.fromDefault }}"
      extra: {}
      alert: ""
    files/config: "{{ .Values.fromFile }}"
    templates/a.yaml: |
      {{- if .Values.enabled }}
      host: {{ tpl .Values.host . | quote }}
      extra: {{ tpl (toYaml .Values.extra) $ | quote }}
      file: {{ tpl (.Files.Get "files/config") . | quote }}
      {{- end }}
      alert: {{ quote .Values.alert }}
  cases:
    keys that texts read:
      values: {fromDefault: a, fromFile: b, mine: {c: d}, extra: {x: "{{ .Values.mine.c }}"}}
      alive: {enabled: true}
    a text that is not evaluated reads nothing:
      values: {alert: "{{ toJson . }}", stray: 1}
      faults: [no-effect stray]
    an unread entry may hold a text:
      values: {mine: 1, hots: a}
      extensible: [[]]
      faults: [no-effect hots host]
    but not one that sets another key:
      values: {mine: 1}
      extensible: [[alert]]
      faults: [no-effect mine]

subcharts:
  files:
    Chart.yaml:
      apiVersion: v2
      name: app
      version: 1.0.0
      dependencies:
        - {name: db, version: 1.x, alias: main, condition: main.wanted, tags: [storage]}
        - {name: db, version: 1.x, alias: spare, condition: spare.wanted}
    values.yaml: "spare: {wanted: false}"
    templates/a.yaml: "size: {{ with .Subcharts.main }}{{ .Values.peeked }}{{ end }}"
    charts/db/Chart.yaml: {apiVersion: v2, name: db, version: 1.2.0}
    charts/db/values.yaml: "size: 1"
    charts/db/values.schema.json: '{"properties": {"size": {"type": "integer"}}}'
    charts/db/templates/a.yaml: |
      size: {{ .Values.size }}{{ .Values.storageClass }}
      domain: {{ .Values.global.domain }}
  cases:
    aliases, globals and switches:
      values: {main: {storageClass: a, peeked: 1}, spare: {storageClass: b}, global: {domain: d}}
      alive: {spare: {wanted: true}}
    tags and conditions:
      values: {tags: {storage: true}, main: {wanted: true}}
    mistakes:
      values: {db: {size: 2}, main: {siez: 2}, global: {domian: d}, tags: {storge: true}}
      faults:
        - no-effect db
        - no-effect main.siez main.size
        - no-effect global.domian global.domain
        - no-effect tags.storge tags.storage
    the schema of a subchart:
      values: {main: {size: big}, spare: {size: big}}
      faults: [schema main.size]
    a variable may turn the subchart off:
      values: {main: {size: big, wanted: unknown}}
      unknown: [[main, wanted]]

library:
  files:
    Chart.yaml:
      apiVersion: v2
      name: app
      version: 1.0.0
      dependencies: [{name: lib, version: 1.0.0}]
    templates/a.yaml: |
      {{- include "lib.init" . }}
      {{- include "lib.all" . }}
    charts/lib/Chart.yaml: {apiVersion: v2, name: lib, version: 1.0.0, type: library}
    charts/lib/values.yaml: "{controllers: {}, pod: {dns: a}}"
    charts/lib/templates/_all.tpl: |
      {{- define "lib.init" -}}
        {{- $all := mustMergeOverwrite (deepCopy .Values.lib) (omit .Values "lib") -}}
        {{- $copy := include "lib.evaluate" (dict "value" $all "root" .) | fromJson -}}
        {{- $_ := set . "Values" $copy.value -}}
      {{- end -}}
      {{- define "lib.evaluate" -}}
        {{- $result := .value -}}
        {{- if kindIs "map" .value -}}
          {{- $result = dict -}}
          {{- range $key, $item := .value -}}
            {{- $done := include "lib.evaluate" (dict "value" $item "root" $.root) | fromJson -}}
            {{- $_ := set $result $key $done.value -}}
          {{- end -}}
        {{- else if kindIs "slice" .value -}}
          {{- $result = list -}}
          {{- range .value -}}
            {{- $done := include "lib.evaluate" (dict "value" . "root" $.root) | fromJson -}}
            {{- $result = append $result $done.value -}}
          {{- end -}}
        {{- else if kindIs "string" .value -}}
          {{- $result = tpl .value .root -}}
        {{- end -}}
        {{- toJson (dict "value" $result) -}}
      {{- end -}}
      {{- define "lib.enabled" -}}
        {{- $found := dict -}}
        {{- range $name, $each := .Values.controllers -}}
          {{- if dig "enabled" true $each }}{{ $_ := set $found $name $each }}{{ end -}}
        {{- end -}}
        {{- toYaml $found -}}
      {{- end -}}
      {{- define "lib.option" -}}
        {{- $own := get (index . 1).pod (index . 2) -}}
        {{- toYaml (default (get (first .).Values.pod (index . 2)) $own) -}}
      {{- end -}}
      {{- define "lib.all" -}}
      {{- range $name, $each := include "lib.enabled" . | fromYaml }}
      {{- $_ := set $each "pod" ($each.pod | default dict) }}
      {{ $name }}:
        dns: {{ include "lib.option" (list $ $each "dns") }}
        labels: {{ toJson $each.labels }}
        {{- range $each.containers }}
        {{ .image.repository }}: {{ .image.tag }}
        {{- end }}
      {{- end }}
      {{- end -}}
  cases:
    a controller that is off:
      values:
        mine: x
        controllers:
          a:
            enabled: false
            pod: {dns: "{{ .Values.mine }}"}
            labels: {a: b}
            containers: [{image: {repository: r, tag: t}}]
      alive: {controllers: {a: {enabled: true}}}
    mistakes at each depth:
      values:
        controlers: {}
        controllers: {a: {dns: b, containers: [{image: {repository: r, tga: t}}]}}
      faults:
        - no-effect controlers controllers
        - no-effect controllers.a.dns controllers.a.pod.dns
        - no-effect controllers.a.containers[0].image.tga controllers.a.containers[0].image.tag

indirect:
  files:
    values.yaml: "{enabled: false, kind: one, base: {size: 1}}"
    templates/_helpers.tpl: |
      {{- define "at" -}}
        {{- $here := .root.Values -}}
        {{- range splitList "." .path }}{{ $here = get (default dict $here) . }}{{ end -}}
        {{- $here -}}
      {{- end -}}
      {{- define "kind.one" }}{{ .Values.forOne }}{{ end -}}
      {{- define "flatten" -}}
        {{- range $key, $item := . -}}
          {{- if kindIs "map" $item }}{{ include "flatten" $item }}{{ else }}{{ $item }}{{ end -}}
        {{- end -}}
      {{- end -}}
    templates/a.yaml: |
      {{- if .Values.enabled }}
      at: {{ include "at" (dict "root" $ "path" "auth.password") }}
      kind: {{ include (printf "kind.%s" .Values.kind) . }}
      tree: {{ include "flatten" .Values.tree }}
      {{- $_ := mergeOverwrite .Values.base (.Values.override | default dict) }}
      size: {{ .Values.base.size }}
      {{- range list "left" "right" }}
      {{ . }}: {{ (index $.Values (printf "%sSide" .)).width }}
      {{- end }}
      {{- $last := dict }}
      {{- range .Values.chain }}
      after{{ .name }}: {{ $last.next }}
      {{- $last = . }}
      {{- end }}
      {{- end }}
  cases:
    keys that no template spells out:
      values:
        auth: {password: p}
        forOne: 1
        tree: {a: {b: {c: {d: {e: f}}}}}
        override: {size: 2}
        leftSide: {width: 1}
        chain: [{name: a, next: b}, {name: b}]
      alive: {enabled: true}
    their neighbours:
      values: {auth: {password: p, user: u}, leftSide: {width: 1, height: 1}, topSide: {}}
      faults: [no-effect auth.user, no-effect leftSide.height, no-effect topSide]

any key at the top:
  files:
    values.yaml: "{section: web, replicas: 1, web: {port: 1}}"
    templates/a.yaml: |
      port: {{ (index .Values .Values.section).port }}
      replicas: {{ .Values.replicas }}
  cases:
    only a lookalike is reported:
      values: {replcas: 2, admin: {port: 2}}
      faults: [no-effect replcas replicas]

fallback:
  files:
    values.yaml: "resources: {operator: {limits: {cpu: 1}}}"
    templates/a.yaml: "resources: {{ .Values.resources.operator | default .Values.resources | toJson }}"
  cases:
    a level too high, where the chart's default wins:
      values: {resources: {limits: {cpu: 2}}}
      faults: [no-effect resources.limits resources.operator.limits]
    once that default is gone:
      values: {resources: {operator: null, limits: {cpu: 2}}}

random:
  files:
    values.yaml: "user: a"
    templates/a.yaml: |
      password: {{ .Values.password | default (randAlphaNum 20) }}
      token: {{ uuidv4 }}
      time: {{ now | date "05.000000" | quote }}
      user: {{ .Values.user }}
  cases:
    output that differs at every run:
      values: {password: p, usre: b}
      faults: [no-effect usre user]

capabilities:
  files:
    Chart.yaml: {apiVersion: v2, name: app, version: 1.0.0, kubeVersion: "<1.31.0"}
    templates/a.yaml: |
      {{- $group := "monitoring.coreos.com" }}
      {{- if .Capabilities.APIVersions.Has (printf "%s/v1" $group) }}
      interval: {{ .Values.monitor.interval }}
      {{- else }}
      {{- fail "install the operator first" }}
      {{- end }}
      {{- if semverCompare ">=1.31" .Capabilities.KubeVersion.Version }}
      {{- fail "not tested there" }}
      {{- end }}
  cases:
    an API and a version that the cluster may have:
      values: {monitor: {interval: 1m}}

lookup:
  files:
    templates/a.yaml: |
      {{- if .Values.early }}{{ fail "too early" }}{{ end }}{{ $found := lookup "v1" "Secret" "apps" "db" }}
      {{- if $found }}
      key: {{ index $found.data .Values.secretKey }}
      {{- else if .Values.strict }}
      {{- fail "make the Secret first" }}
      {{- end }}
  cases:
    a key that is read only if the object is there:
      values: {secretKey: password}
    a failure for want of it:
      values: {strict: true}
      doubt: true
    a failure before it is asked:
      values: {early: true}
      faults: [render early]

failing:
  files:
    values.yaml: "{db: {mode: fast, size: 1}, host: a}"
    templates/a.yaml: |
      {{- if not (has .Values.db.mode (list "fast" "safe")) }}{{ fail "no such mode" }}{{ end }}
      size: {{ .Values.db.size }}
      password: {{ required "give a password" .Values.password }}
      host: {{ .Values.host }}
  cases:
    a value that the chart rejects:
      values: {password: p, host: b, db: {size: 2, mode: slow}}
      faults: [render db.mode]
    broken YAML:
      values: {password: p, host: "a: b: c"}
      faults: [render host]
    a value that is missing:
      values: {pasword: p}
      faults: [render, no-effect pasword password]
    an unread entry may supply it:
      values: {hots: b}
      extensible: [[]]
      faults: [no-effect hots host]
      doubt: true
    a variable may be right:
      values: {password: p, db: {mode: unknown}}
      unknown: [[db, mode]]
      doubt: true
    but not one that is read only later:
      values: {password: p, host: unknown, db: {mode: slow}}
      unknown: [[host]]
      faults: [render db.mode]

schema:
  files:
    values.yaml: "{replicas: 1, image: {tag: a}}"
    values.schema.json: |
      {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "additionalProperties": false,
        "properties": {
          "replicas": {"type": "integer"},
          "size": {"anyOf": [{"type": "integer"}, {"type": "string"}]},
          "image": {"required": ["tag"], "properties": {"tag": {"pattern": "^[a-z]+$"}}},
          "onlyInSchema": {},
          "a/b": {"type": "integer"},
          "db": {
            "if": {"properties": {"kind": {"const": "external"}}},
            "else": {"properties": {"port": {"const": 5432}}}
          },
          "volumes": {"items": {"$ref": "#/definitions/volume"}}
        },
        "definitions": {"volume": {"oneOf": [
          {"additionalProperties": false, "required": ["claim"],
           "properties": {"type": {"const": "pvc"}, "claim": {}}},
          {"additionalProperties": false, "required": ["path"],
           "properties": {"type": {"const": "host"}, "path": {}}}
        ]}}
      }
    templates/a.yaml: "all: {{ pick .Values \"replicas\" \"db\" \"volumes\" | toJson }}"
  cases:
    each value once:
      values: {replicas: two, replcas: 2, size: true, image: {tag: "1"}, a/b: c}
      faults:
        - schema replcas replicas
        - schema a/b
        - schema image.tag
        - schema replicas
        - schema size
    the form that was meant:
      values: {volumes: [{type: pvc, claim: a}, {type: host, pth: /}]}
      faults: ["schema volumes[1].pth volumes[1].path"]
    a null that removes a required default:
      values: {image: {tag: null}}
      faults: [schema image.tag]
    declared by the schema alone:
      values: {onlyInSchema: 1}
    variables:
      values: {replicas: unknown, image: {tag: unknown-1}, db: {kind: unknown, port: 1}}
      unknown: [[replicas], [image, tag], [db, kind]]
    what an unread entry below cannot change:
      values: {replicas: two, stray: 1}
      extensible: [[]]
      faults: [schema stray, schema replicas]

required by the schema:
  files:
    values.schema.json: '{"required": ["password"], "properties": {"password": {}}}'
    templates/a.yaml: "password: {{ .Values.password }}"
  cases:
    missing:
      values: {}
      faults: [schema password]
    an unread entry may have it:
      values: {}
      extensible: [[]]
    unless it sets another key:
      values: {}
      extensible: [[user]]
      faults: [schema password]
