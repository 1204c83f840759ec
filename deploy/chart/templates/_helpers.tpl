{{/* The name is short enough for a StatefulSet's and a CronJob's, with their endings. */}}
{{- define "metad.name" -}}
{{- ternary .Release.Name (print .Release.Name "-metad") (contains "metad" .Release.Name) | trunc 40 | trimSuffix "-" -}}
{{- end }}

{{/* These take a list: the root, and a component's name. */}}
{{- define "metad.labels" -}}
app.kubernetes.io/name: metad
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "metad.spread" -}}
topologySpreadConstraints:
  - maxSkew: 1
    topologyKey: kubernetes.io/hostname
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels: {{- include "metad.labels" . | nindent 8 }}
{{- end }}

{{- define "metad.budget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "metad.name" (first .) }}-{{ last . }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "metad.labels" . | nindent 6 }}
{{- end }}

{{- define "metad.daemonCount" }}{{ if .Values.etcd.endpoints }}{{ .Values.daemon.replicas }}{{ else }}1{{ end }}{{ end }}
{{- define "metad.service" }}{{ include "metad.name" . }}.{{ .Release.Namespace }}.svc{{ end }}
{{- define "metad.serviceNames" }}{{ $name := include "metad.name" . -}}
{{ $name }},{{ $name }}.{{ .Release.Namespace }},{{ include "metad.service" . }},{{ include "metad.service" . }}.cluster.local
{{- end }}
{{- define "metad.daemonDomain" }}{{ include "metad.name" . }}-daemon.{{ .Release.Namespace }}.svc{{ end }}
{{- define "metad.computeDomain" }}{{ include "metad.name" . }}-compute.{{ .Release.Namespace }}.svc{{ end }}
{{- define "metad.tokens" }}{{ .Values.secrets.tokens | default (print (include "metad.name" .) "-tokens") }}{{ end }}
{{- define "metad.daemonTLS" }}{{ .Values.secrets.daemonTLS | default (print (include "metad.name" .) "-daemon-tls") }}{{ end }}
{{- define "metad.computeTLS" }}{{ .Values.secrets.computeTLS | default (print (include "metad.name" .) "-compute-tls") }}{{ end }}

{{/* Callers get each daemon's own address, so that they can leave one that is frozen. */}}
{{- define "metad.addrs" -}}
{{- range $i := until (include "metad.daemonCount" . | int) -}}
{{ if $i }},{{ end }}{{ include "metad.name" $ }}-daemon-{{ $i }}.{{ include "metad.daemonDomain" $ }}:5690
{{- end -}}
{{- end }}

{{- define "metad.pod" -}}
automountServiceAccountToken: false
enableServiceLinks: false
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{/* This takes the values of a component. */}}
{{- define "metad.container" -}}
imagePullPolicy: IfNotPresent
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
env:
  - name: POD_NAME
    valueFrom: {fieldRef: {fieldPath: metadata.name}}
{{- with .envSecret }}
envFrom:
  - secretRef: {name: {{ quote . }}}
{{- end }}
{{- end }}
