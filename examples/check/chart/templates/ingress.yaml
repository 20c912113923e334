{{- if .Values.ingress.enabled }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ .Release.Name }}
spec:
  ingressClassName: {{ .Values.ingress.className }}
  defaultBackend:
    service: {name: {{ .Release.Name }}, port: {number: 80}}
{{- end }}
