{{- if .Values.prometheus.enabled }}
{{- $name := include "metad.name" . }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ $name }}-daemon
  labels: {{ toJson .Values.prometheus.labels }}
spec:
  selector:
    matchLabels: {{- include "metad.labels" (list . "daemon") | nindent 6 }}
  podMetricsEndpoints:
    - port: https
      scheme: https
      tlsConfig:
        serverName: {{ include "metad.service" . }}
        ca: {secret: {name: {{ include "metad.daemonTLS" . }}, key: ca.crt}}
      authorization:
        credentials: {name: {{ include "metad.tokens" . }}, key: reader}
      # The rules know the daemons by this label.
      relabelings: [{targetLabel: job, replacement: metad}]
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ $name }}-compute
  labels: {{ toJson .Values.prometheus.labels }}
spec:
  selector:
    matchLabels: {{- include "metad.labels" (list . "compute") | nindent 6 }}
  podMetricsEndpoints: [{port: http}]
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  labels: {{ toJson .Values.prometheus.labels }}
spec: {{- .Files.Get "alerts.yml" | nindent 2 }}
{{- end }}
